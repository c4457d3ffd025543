import pytest

from tests.diagnosis.scenery import Scenery


@pytest.fixture
def airflow():
    return Scenery()
