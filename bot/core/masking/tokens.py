"""Finds keys and tokens that can be told by their own form."""

import re

from bot.core.masking.rules import Rule

RULES = (
    # A private key may be cut short, or have a log prefix on each of its lines.
    Rule(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?:\s|\\+[nr])*[A-Za-z0-9+/=]{16,})+)"),
    Rule(r"([A-Za-z0-9+/=]+)(?:\s|\\+[nr])*-----END [A-Z ]*PRIVATE KEY"),
    Rule(r"(?m)(?:^| )([A-Za-z0-9+/=]+)\n[^\n]*-----END [A-Z ]*PRIVATE KEY"),
    Rule(
        r"(?m)(?:^| )([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)$",
        re.compile(rb"[0-9a-f]+|[a-z0-9/]+").fullmatch,
    ),
    Rule(
        r"\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b|xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}|gh[pousr]_\w{30,}"
        r"|github_pat_\w{30,}|gl(?:pat|ptt|rt|dt)-[\w-]{20,}|AIza[\w-]{35}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"
        r"|[sr]k_(?:live|test)_\w{16,}|sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|dapi[0-9a-f]{32}"
        r"|hv[sb]\.[\w-]{20,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{20,}"
        r"|SG\.[\w-]{20,}\.[\w-]{20,}|shp(?:at|ss)_[0-9a-f]{32}|dbt[cu]_[\w-]{30,}"
        r"|(?:whsec|glsa|ntn|dckr_pat|lin_api|dop_v1)_[\w-]{24,}|ATATT[\w=-]{20,}|pat-(?:na|eu)1-[\w-]{30,}"
        r"|AGE-SECRET-KEY-\w{20,}|gAAAAA[\w=-]{40,}|LS0tLS1CRUdJTi[\w+/=]{20,}|[\w.~-]{3}\dQ~[\w.~-]{30,}"
        r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    ),
)
