"""Until service.py builds the parts itself."""


def install_reports(*_parts: object) -> None:
    pass
