import pytest

from bot.core.errors import UserError
from bot.settings.load import load_settings


def kubernetes_in(folder, *lines):
    file = folder / "dagmedic.toml"
    file.write_text("\n".join(("[deployments.default.kubernetes]", *lines)))
    return load_settings(file, {"AIRFLOW_API_URL": "http://airflow.test"}).deployments["default"].kubernetes


def test_it_joins_the_deployment_of_the_variables_and_finds_its_file_beside_the_settings(tmp_path):
    (tmp_path / "kubeconfig.yaml").touch()
    settings = kubernetes_in(tmp_path, 'namespace = " Airflow "', 'kubeconfig = "kubeconfig.yaml"')
    assert (settings.namespace, settings.kubeconfig) == ("airflow", tmp_path / "kubeconfig.yaml")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (['namespace = "airflow, jobs"'], "one namespace"),
        (['namespace = "airflow"', 'kubeconfig = "gone.yaml"'], "gone.yaml"),
        (['namespace = "airflow"', 'kube_config = "x"'], "Did you mean kubeconfig"),
    ],
)
def test_a_fault_is_named_with_its_place_in_the_file(tmp_path, lines, words):
    with pytest.raises(UserError, match=rf"dagmedic.toml, deployments.default.kubernetes.*{words}"):
        kubernetes_in(tmp_path, *lines)
