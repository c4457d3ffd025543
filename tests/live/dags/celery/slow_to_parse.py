"""An Airflow DAG file that outlasts the import timeout, as a call into C can. The processor kills it."""

import signal
import time

signal.signal(signal.SIGALRM, signal.SIG_IGN)
time.sleep(900)
