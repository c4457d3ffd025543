"""`status`: what needs attention in a deployment."""
