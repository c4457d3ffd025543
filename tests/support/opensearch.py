"""A real OpenSearch on loopback."""

import os
import shutil
from contextlib import closing, contextmanager

from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port
from tests.support.programs import conda_programs, wait_until_listening


@contextmanager
def running_opensearch():
    """Gives its address. It refuses to run as root and writes into its own folder, so a copy runs."""
    installed, user = conda_programs("opensearch").parent, "nobody" if os.geteuid() == 0 else None
    with closing(Sandbox("opensearch", user)) as sandbox:
        copy, port = sandbox.folder / "copy", free_port()
        shutil.copytree(installed, copy, symlinks=True, ignore=shutil.ignore_patterns("jmods", "src.zip"))
        home = copy / "libexec" / "opensearch"
        (home / "logs").mkdir(exist_ok=True)
        for path in (home, home / "logs", home / "config", *(home / "config").rglob("*")) if user else ():
            shutil.chown(path, user)
        settings = {
            "discovery.type": "single-node",
            "network.host": LOOPBACK,
            "http.port": port,
            "transport.port": free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(copy / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_TMPDIR": str(sandbox.folder),
        }
        options = [f"-E{name}={value}" for name, value in settings.items()]
        sandbox.start("opensearch", [str(home / "bin" / "opensearch"), *options], environment)
        wait_until_listening(sandbox, "opensearch", port)
        yield f"http://{LOOPBACK}:{port}"
