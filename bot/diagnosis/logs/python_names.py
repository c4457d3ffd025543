"""What to install or write instead, when Python or Jinja does not know a name."""

import re

_SYMBOL = re.compile(
    r"""(?:KeyError: (?='[^'\n]*'(?:$|\n))|NameError: name |local variable |has no attribute """
    r"""|keyword argument |import name |optional dependency """
    r"""|No module named |UndefinedError: (?='\w+' is undefined)|\*\*kwargs: \{)['"]([^'"\n]{1,80})['"]"""
)

# Modules whose package has another name.
_PACKAGES = {
    "Crypto": "pycryptodome",
    "MySQLdb": "mysqlclient",
    "OpenSSL": "pyOpenSSL",
    "PIL": "Pillow",
    "bs4": "beautifulsoup4",
    "cassandra": "cassandra-driver",
    "cosmos": "astronomer-cosmos",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "delta": "delta-spark",
    "distutils": "setuptools",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "PyMuPDF",
    "git": "GitPython",
    "googleapiclient": "google-api-python-client",
    "google.generativeai": "google-generativeai",
    "google.oauth2": "google-auth",
    "imblearn": "imbalanced-learn",
    "jwt": "PyJWT",
    "kafka": "kafka-python",
    "mysql": "mysql-connector-python",
    "psycopg2": "psycopg2-binary",
    "pptx": "python-pptx",
    "psycopg": "psycopg[binary]",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "snowflake.snowpark": "snowflake-snowpark-python",
    "snowflake.sqlalchemy": "snowflake-sqlalchemy",
    "snowflake": "snowflake-connector-python",
    "yaml": "PyYAML",
}
# Well-known modules whose package has their name, and which are therefore nobody's own code.
_NAMED_ALIKE = re.compile(
    "boto3|catboost|clickhouse_(?:connect|driver)|confluent_kafka|cx_Oracle|deltalake|duckdb|elasticsearch"
    "|evidently|faker|fastparquet|feedparser|findspark|fsspec|gcsfs|gdown|geopandas|great_expectations"
    "|gspread|hdfs|huggingface_hub|isodate|langchain|langdetect|librosa|loguru|optuna|pika|pycountry|pytest"
    "|joblib|kaggle(?:hub)?|keras|lightgbm|lxml|matplotlib|minio|mlflow|neo4j|nltk|numpy|openai|openpyxl"
    "|oracledb|pandas(?:_gbq)?|paramiko|pg8000|playwright|plotly|polars|praw|prophet|pyarrow|pymongo|pymssql"
    "|pymysql|pyodbc|pyspark|redis|requests|s3fs|scipy|scrapy|seaborn|selenium|spacy|spotipy|statsmodels"
    "|tensorflow|textblob|torch|tqdm|transformers|tweepy|unidecode|webdriver_manager|xgboost|xlrd|xlsxwriter"
    "|xmltodict|yfinance"
)
_CLOUD_CLIENT = re.compile(r"google\.cloud\.\w+?(?=_v\d|\b)|azure\.(?:storage\.blob|identity|cosmos)")
_PROVIDER = re.compile(r"airflow\.providers\.((?:(?:apache|cncf|common|microsoft|dbt|atlassian)\.)?\w+)")

_STANDARD = "airflow.providers.standard"
# Names that Airflow 3 removed (context keys, arguments, imports), then those of pandas and scikit-learn.
REPLACEMENTS = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "next_ds": "data_interval_end.strftime('%Y-%m-%d')",
    "next_ds_nodash": "data_interval_end.strftime('%Y%m%d')",
    "prev_execution_date_success": "prev_data_interval_start_success",
    "yesterday_ds": "macros.ds_add(ds, -1)",
    "yesterday_ds_nodash": "macros.ds_add(ds, -1).replace('-', '')",
    "tomorrow_ds": "macros.ds_add(ds, 1)",
    "tomorrow_ds_nodash": "macros.ds_add(ds, 1).replace('-', '')",
    "triggering_dataset_events": "triggering_asset_events",
    "schedule_interval": "schedule",
    "timetable": "schedule",
    "concurrency": "max_active_tasks",
    "task_concurrency": "max_active_tis_per_dag",
    "default_var": "default",
    "fail_stop": "fail_fast",
    "days_ago": "pendulum.today('UTC').subtract(days=n)",
    "DummyOperator": f"{_STANDARD}.operators.empty.EmptyOperator",
    "airflow.operators.dummy": f"{_STANDARD}.operators.empty.EmptyOperator",
    "airflow.operators.dummy_operator": f"{_STANDARD}.operators.empty.EmptyOperator",
    "airflow.operators.bash_operator": f"{_STANDARD}.operators.bash",
    "airflow.operators.python_operator": f"{_STANDARD}.operators.python",
    "airflow.operators.dagrun_operator": f"{_STANDARD}.operators.trigger_dagrun",
    "airflow.operators.email_operator": "airflow.providers.smtp.operators.smtp",
    "airflow.operators.postgres_operator": "airflow.providers.common.sql.operators.sql",
    "airflow.operators.subdag": "airflow.sdk.TaskGroup",
    "airflow.sensors.external_task_sensor": f"{_STANDARD}.sensors.external_task",
    "airflow.sensors.base_sensor_operator": "airflow.sdk.BaseSensorOperator",
    "airflow.contrib.sensors.file_sensor": f"{_STANDARD}.sensors.filesystem",
    "airflow.operators.http_operator": "airflow.providers.http.operators.http.HttpOperator",
    "airflow.operators.mysql_operator": "airflow.providers.common.sql.operators.sql",
    "airflow.operators.docker_operator": "airflow.providers.docker.operators.docker",
    "airflow.hooks.http_hook": "airflow.providers.http.hooks.http",
    "airflow.hooks.base_hook": "airflow.hooks.base",
    "airflow.hooks.postgres_hook": "airflow.providers.postgres.hooks.postgres",
    "airflow.hooks.mysql_hook": "airflow.providers.mysql.hooks.mysql",
    "airflow.hooks.S3_hook": "airflow.providers.amazon.aws.hooks.s3",
    "error_bad_lines": "on_bad_lines",
    "warn_bad_lines": "on_bad_lines",
    "line_terminator": "lineterminator",
    "sparse": "sparse_output",
    "squared": "root_mean_squared_error()",
}


def symbol_in(text: str) -> str | None:
    """The key, attribute, argument, variable or module that an error says is not there."""
    found = _SYMBOL.search(text)
    # Airflow masks its own name wherever that is also a password.
    return re.sub(r"^\*\*\*\.", "airflow.", found[1]) if found else None


def package_of(module: str) -> str | None:
    """The package to install, if its name is known and is not the module's."""
    if provider := _PROVIDER.match(module):
        return f"apache-airflow-providers-{re.sub('[._]', '-', provider[1])}"
    if client := _CLOUD_CLIENT.match(module) or _NAMED_ALIKE.fullmatch(module):
        return re.sub("[._]", "-", client[0])
    return next((_PACKAGES[name] for name in _PACKAGES if f"{module}.".startswith(f"{name}.")), None)
