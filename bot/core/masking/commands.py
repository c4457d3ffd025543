"""Finds passwords that clients take by a short flag or by position, in commands as typed and as lists."""

from bot.core.masking.rules import PLACEHOLDER, QUOTED, Rule

_GAP = r"""(?:\\*["'],\s*\\*["']|[ \t]+)"""  # between two words
_WORD = r"""[^\s"']+"""
_VALUE = rf"""(?:{QUOTED}|([^\s"'\\-](?:[^\s"']|'[^\s"',\])])*))"""
_THEN_VALUE = rf"""(?:\\*["'],\s*|[ \t]+|=)?{_VALUE}"""
_REST_OF_COMMAND = r"(?:[\\,]\n|[^\n&|]|[&|]+[^\s&|])*"


def _is_port_or_variable(value: bytes) -> bool:
    return (value.isdigit() and len(value) <= 5) or bool(PLACEHOLDER.fullmatch(value))


def _flag(flags: str, value: str = _THEN_VALUE) -> Rule:
    return Rule(rf"""[\s"'](?:{flags}){value}""", _is_port_or_variable)


def _login(flags: str, separator: str) -> Rule:
    """A flag whose value is a user, a separator and a password."""
    user = rf"""[^\s"'{separator}]*{separator}"""
    return _flag(
        flags, rf"""(?:\\*["'],\s*|[ \t]+|=)?(?:"{user}([^"\n]+)|'{user}([^'\n]+)|\\*"?{user}({_WORD}))"""
    )


def _in_command(names: str, rule: Rule) -> Rule:
    """Applies the rule from a client's name to the end of its command: `-p` means other things elsewhere."""
    return Rule(rf"""\b(?:{names})(?:\.exe|\.sh)?[ \t"'\\]{_REST_OF_COMMAND}""", inner=rule)


def _positional(pattern: str) -> Rule:
    return Rule(pattern, PLACEHOLDER.fullmatch)


RULES = (
    _in_command(
        r"mysql\w*|mariadb[\w-]*|mydumper|7z[ar]?|(?:un)?rar",
        Rule(rf"""\s-p{_VALUE}|["']-p({_WORD})""", PLACEHOLDER.fullmatch),
    ),
    _in_command(
        r"sshpass|beeline|mongo\w*|cqlsh|cypher-shell|twine|hdbsql|exaplus|influx|rabbitmqadmin|ncftp\w*|nodetool"
        rf"|sqlline|tabcmd|\w+{_GAP}login|users{_GAP}(?:create|reset-password)|create_user",
        _flag("-p"),
    ),
    _in_command(r"sqlcmd|bcp|freebcp|[oit]sql|mssql-\w+|mosquitto_\w+|(?:un)?zip|ipmitool", _flag("-P")),
    _in_command(r"(?:redis|valkey|keydb)-(?:cli|benchmark)", _flag("-a")),
    _in_command(r"ldap[a-z]+|vsql", _flag("-w")),
    _in_command("openssl", _flag("-[kK]", rf"{_GAP}({_WORD})")),
    _in_command(rf"(?:secrets?{_GAP}(?:set|put)|put-parameter)", _flag("--value|--body|--string-value")),
    _in_command(
        r"curl|https?|etcdctl|skopeo|podman|buildah|elasticdump",
        _login(r"-[a-zA-Z]*u|-U|-a|--(?:proxy-)?user|--(?:src-|dest-)?creds", ":"),
    ),
    _in_command("curl", _flag("-b")),
    _in_command("ssh-keygen", _flag("-[NP]")),
    _in_command(f"create{_GAP}secret", _flag("--from-literal", rf"(?:=|{_GAP})[\w.-]+={_VALUE}")),
    _in_command("lftp", _login("-u", ",")),
    _in_command(r"smb\w+|rpcclient", _login("-U|--user", "%")),
    _positional(
        rf"(?i)(?:\b(?:sqlplus|sqlldr|expdp|impdp|rman{_GAP}target|(?-i:CONNECT)|SQL> conn(?:ect)?)"
        rf"(?:{_GAP}-\w+)*{_GAP}[\"']?"
        r"""|userid=|oracle:(?:thin|oci):)\w+/(?:([^\s']+)@|([^\s"'/]*[^\s"'/a-z][^\s"'/]*)(?:[\s"']|$))"""
    ),
    _positional(rf"\bhtpasswd{_GAP}-\w*b\w*{_GAP}{_WORD}{_GAP}{_WORD}{_GAP}({_WORD})"),
    _positional(rf"\brabbitmqctl{_GAP}(?:add_user|change_password){_GAP}{_WORD}{_GAP}[\"']?({_WORD})"),
    _positional(rf"\bmc{_GAP}alias{_GAP}set(?:{_GAP}{_WORD}){{3}}{_GAP}({_WORD})"),
    _positional(rf"(?i)\bconnect to \w+ user \w+ using [\"']?({_WORD})|\.logon +[\w.-]+/\w+, *([^\s;]+)"),
    _positional(
        rf"\b(?:echo|printf)(?: -n)? [\"']?({_WORD})[\"']? *\| *"
        r"(?:(?:sudo )?chpasswd|sudo -S|kinit|[\w ./:@-]*--(?:password-stdin|with-token|passphrase-fd))"
    ),
    _positional(rf"(?i)\bidentified (?:with \w+ )?by (?:{QUOTED}|([^\s;]*\d[^\s;]*))"),
    _positional(rf"\bvault{_GAP}(?:login|operator{_GAP}unseal){_GAP}([\w.+/]{{16,}}=*)"),
    _positional(rf"(?i)\bnet use [^\n/]*/user:\S+ ([^\s/]\S*)|ConvertTo-SecureString (?:-String )?{QUOTED}"),
    _positional(rf"(?i)\b(?:pgp_sym|aes)_(?:en|de)crypt\([^,\n]*, *{QUOTED}"),
    _positional(rf"(?i)\bmachine \S+\s+login \S+\s+password ({_WORD})"),
)
