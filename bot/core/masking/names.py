"""What the name of a setting, a header or a parameter says about its value."""

import re
from functools import lru_cache
from typing import Literal

# password: anything may be one. token: anything but a plain word. maybe: only what looks random.
# public: the name says that the value is an id, a place or a measure. other: the name says nothing.
Kind = Literal["password", "token", "maybe", "public", "other"]

# Every name of the first three kinds holds one of these.
HINT = (
    "pass|pw|secret|token|key|cred|sig|auth|sess|jwt|cookie|salt|pepper|bearer|sas|pat|pin|otp|code|"
    "app_?id|sid|hmac|hook|ssn|cv[vc]|iban|card|phone|birth|dob|ticket|assertion|seed|licen"
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r"(?:pass_?(?:word|wd|wort|phrase|code)s?|pwd|psw|pswd|(?:^|_|db|ssh|store|key|smtp|user|admin)pass"
    r"|(?:^|_)(?:pw|pin|otp|ssn|cvv|cvc|iban|dob)|(?:card|phone|security)_(?:number|no)|credit_card"
    r"|date_of_birth|(?:^|_)phone|rediscli_auth|password_hash)$"
)
_TOKEN = re.compile(
    r"(?:token|secret|credentials?|signature|session_?id|sessid|bearer|keyfile_dict"
    r"|(?:^|_)(?:sig|jwt|auth|creds|pat|sas|salt|pepper)"
    r"|(?:api|access|account|secret|private|fernet|client|signing|encryption|licen[sc]e|subscription|master"
    r"|shared|app|application|auth|hmac|sas|routing|integration|functions|consumer|developer|write|admin"
    r"|storage|service|aes|crypto|deploy|ssh)_?key)$"
)
_MAYBE = re.compile(
    r"secret|token|credential|cookie|hook|app_?id$"
    r"|(?:^|_)(?:\w*keys?|sas|auth|authentication|session|sid|hmac|ticket|assertion|seed|licen[sc]e)(?:_|$)"
)
_PUBLIC = re.compile(
    r"(?:^|_)(?:ids?|uuid|guid|uid|names?|paths?|files?|filename|dir|folder|urls?|uri|arn|type|version|ref"
    r"|endpoint|host|hostname|port|user|username|backend|provider|class|method|mode|policy|prefix|scope|env"
    r"|var|variable|field|column|header|length|len|size|count|limit|ttl|timeout|expiry|expires|expiration"
    r"|at|in|time|date|days|age|enabled|required|changed|error|status|stdin|command|cmd|location|region"
    r"|hash|sha|md|digest|checksum|etag|fingerprint|thumbprint|commit|revision|image|tag|job|run|task|dag"
    r"|table|bucket|topic|queue|pod|container|cluster|trace|request|cursor|source|format|algorithm|kwargs)$"
    r"|(?:request|trace|job|run|host|query|client|tenant)id$"
    r"|(?:^|_)(?:public|primary|foreign|partition|sort|unique|idempotency|cache|object|s|kms|xcom|host)_key$"
)
# These only say which one, or in what form.
_QUALIFIERS = re.compile(
    r"(?:_(?:value|string|str|text|plain|plaintext|data|content|b|base|hex|json|raw|encoded|old|new"
    r"|prod|production|dev|staging|test|confirm|confirmation))+$"
)


@lru_cache(maxsize=4096)
def kind_of(name: bytes) -> Kind:
    words = _QUALIFIERS.sub("", "_".join(_WORD.findall(name.decode(errors="ignore"))).lower())
    if _PASSWORD.search(words):
        return "password"
    if _TOKEN.search(words):
        return "token"
    if _PUBLIC.search(words) and not words.endswith("app_id"):
        return "public"
    if re.search(r"(?:^|_)pass(?:word|wd)_", words):
        return "password"
    return "maybe" if _MAYBE.search(words) else "other"
