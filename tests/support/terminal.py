"""The `dagmedic` command in a process of its own."""

import asyncio
import json
from dataclasses import dataclass

from mcp import Client, StdioServerParameters, stdio_client

from tests.support.forked import run_forked
from tests.support.replica import CHECKOUT, bare_environment


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def complaint(self):
        """The one line of a command that gave no answer."""
        assert (self.code != 0, self.out) == (True, "")
        (line,) = self.err.splitlines()
        return line


async def dagmedic(*arguments, environment=None, forked=True):
    variables = bare_environment() | (environment or {})
    if forked:
        code, out, err = await asyncio.to_thread(run_forked, arguments, variables)
        return Ran(code, out.decode(), err.decode())
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(*CHECKOUT, *arguments, env=variables, **pipes)
    out, err = await process.communicate()
    return Ran(process.returncode, out.decode(), err.decode())


def mcp_client(environment=None):
    """The SDK's client, with `dagmedic mcp` in a process of its own."""
    command, *arguments = CHECKOUT
    variables = bare_environment() | (environment or {})
    return Client(
        stdio_client(StdioServerParameters(command=command, args=[*arguments, "mcp"], env=variables))
    )
