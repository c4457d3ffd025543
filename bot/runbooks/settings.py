"""Where each Airflow setting that runbooks mention lives, in Airflow 3 and in Airflow 2."""

# Airflow 3 name: (its section in Airflow 3, "section" or "section.other_name" in Airflow 2)
SETTINGS: dict[str, tuple[str, str]] = {
    "base_log_folder": ("logging", "logging"),
    "catchup_by_default": ("scheduler", "scheduler"),
    "dag_file_processor_timeout": ("dag_processor", "core"),
    "dagbag_import_timeout": ("core", "core"),
    "default_task_execution_timeout": ("core", "core"),
    "default_task_retries": ("core", "core"),
    "delete_worker_pods_on_failure": ("kubernetes_executor", "kubernetes_executor"),
    "fernet_key": ("core", "core"),
    "killed_task_cleanup_time": ("core", "core"),
    "max_active_runs_per_dag": ("core", "core"),
    "max_active_tasks_per_dag": ("core", "core"),
    "max_map_length": ("core", "core"),
    "min_file_process_interval": ("dag_processor", "scheduler"),
    "parallelism": ("core", "core"),
    "parsing_processes": ("dag_processor", "scheduler"),
    "refresh_interval": ("dag_processor", "scheduler.dag_dir_list_interval"),
    "remote_logging": ("logging", "logging"),
    "scheduler_health_check_threshold": ("scheduler", "scheduler"),
    "secret_key": ("api", "webserver"),
    "sql_alchemy_pool_recycle": ("database", "database"),
    "sql_alchemy_pool_size": ("database", "database"),
    "stale_dag_threshold": ("dag_processor", "scheduler"),
    "task_instance_heartbeat_timeout": ("scheduler", "scheduler.scheduler_zombie_task_threshold"),
    "task_queued_timeout": ("scheduler", "scheduler"),
    "visibility_timeout": ("celery_broker_transport_options", "celery_broker_transport_options"),
    "worker_concurrency": ("celery", "celery"),
    "xcom_backend": ("core", "core"),
}


def setting_markdown(name: str, airflow: int | None) -> str:
    """Names the setting as that major version of Airflow does, or as both do if it is not known."""
    if name not in SETTINGS:
        raise LookupError(f"setting() does not know {name!r}; it knows {', '.join(SETTINGS)}")
    section, old_place = SETTINGS[name]
    old_section, _, old_name = old_place.partition(".")
    new, old = f"`[{section}] {name}`", f"`[{old_section}] {old_name or name}`"
    if airflow is None and new != old:
        return f"{new} (Airflow 2: {old})"
    return old if airflow == 2 else new
