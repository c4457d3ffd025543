"""Reads Airflow's logs: `condense` bounds one, and `read_log` names the cause in it."""

from bot.diagnosis.findings import Resource
from bot.diagnosis.logs.condensing import condense
from bot.diagnosis.logs.reader import read_log
from bot.diagnosis.logs.signature import Signature
from bot.diagnosis.logs.verdict import AwaitedRun, Frame, LogVerdict

__all__ = ["AwaitedRun", "Frame", "LogVerdict", "Resource", "Signature", "condense", "read_log"]
