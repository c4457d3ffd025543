BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE audiences (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	incident_id INTEGER NOT NULL, 
	channel TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	dag_id TEXT, 
	mentions JSON NOT NULL, 
	log_text BOOLEAN, 
	inherited BOOLEAN NOT NULL, 
	told BOOLEAN NOT NULL, in_trouble BOOLEAN DEFAULT 0 NOT NULL, held BOOLEAN DEFAULT 0 NOT NULL, reminded BOOLEAN DEFAULT 0 NOT NULL, quiet_hours JSON, episode INTEGER DEFAULT '1' NOT NULL, 
	CONSTRAINT uq_audiences_incident_id UNIQUE (incident_id, channel, mode, subject), 
	CONSTRAINT fk_audiences_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "audiences" VALUES(1,1,'C0ALERTS01','alert','sales','sales','[]',NULL,0,1,0,0,0,'[]',1);
INSERT INTO "audiences" VALUES(2,2,'C0ALERTS01','alert','stock','stock','[]',NULL,0,1,1,0,0,'[]',1);
INSERT INTO "audiences" VALUES(3,3,'C0ALERTS01','alert','ledger','ledger','[]',NULL,0,1,0,0,0,'[]',1);
CREATE TABLE copies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	deployment TEXT NOT NULL, 
	file TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	text TEXT, 
	first_seen DATETIME NOT NULL, 
	last_seen DATETIME NOT NULL, 
	commits JSON NOT NULL, 
	last_commit TEXT
);
INSERT INTO "copies" VALUES(1,'default','<versions>','3432f2f0cd0dae615966adda','apache-airflow==3.3.2','2027-01-01 07:37:57.420557','2027-01-01 07:37:57.420557','[]',NULL);
INSERT INTO "copies" VALUES(2,'default','dags-folder:payroll.py','bcf6a5673f5b85bb37323ff7','with DAG("payroll", schedule=None):
    extract >> load >> publish
','2027-01-01 07:37:51.981221','2027-01-01 07:37:57.489756','[]',NULL);
INSERT INTO "copies" VALUES(3,'default','dags-folder:sales.py','cc4b42ed4670a386d05a1084','with DAG("sales", schedule=None):
    extract >> load >> publish
','2027-01-01 07:37:51.981309','2027-01-01 07:37:57.665045','[]',NULL);
INSERT INTO "copies" VALUES(4,'default','dags-folder:stock.py','fd1809b163e123c21fa74584','with DAG("stock", schedule=None):
    extract >> load >> publish
','2027-01-01 07:37:57.978792','2027-01-01 07:38:02.969450','[]',NULL);
INSERT INTO "copies" VALUES(5,'default','dags-folder:ledger.py','d61ad85a2c0645599e53b2d4','with DAG("ledger", schedule=None):
    extract >> load >> publish
','2027-01-01 07:38:05.491294','2027-01-01 07:38:10.484409','[]',NULL);
CREATE TABLE failures (
	deployment TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	failed JSON NOT NULL, 
	happened_at DATETIME NOT NULL, 
	inherited BOOLEAN NOT NULL, 
	PRIMARY KEY (deployment, "key")
);
CREATE TABLE feedback (
	id INTEGER NOT NULL, 
	incident_id INTEGER NOT NULL, 
	deployment TEXT NOT NULL, 
	author TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	right_cause TEXT NOT NULL, 
	note TEXT NOT NULL, 
	finding JSON NOT NULL, 
	evidence JSON, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_feedback_incident_id UNIQUE (incident_id, author)
);
CREATE TABLE fix_orders (
	id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	deployment TEXT NOT NULL, 
	fix JSON NOT NULL, 
	dag_id TEXT, 
	what JSON NOT NULL, 
	preview TEXT NOT NULL, 
	scope TEXT, 
	state TEXT NOT NULL, 
	remark JSON NOT NULL, 
	memory JSON NOT NULL, 
	place JSON NOT NULL, 
	asked_by TEXT NOT NULL, 
	asked_at DATETIME NOT NULL, 
	confirmed_by TEXT, 
	confirmed_at DATETIME, 
	ended_at DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_fix_orders_token UNIQUE (token)
);
INSERT INTO "fix_orders" VALUES(1,'lwy8TPCyiYKc9xaQVhXJgQCJvaBjlbWSFaQOll2gr8w','default','{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load"}','sales','{"spans": [{"kind": "code", "value": "load"}, {"kind": "plain", "value": " in "}, {"kind": "code", "value": "sales"}]}','Retry load in sales
Run monday
What will change
- load will be cleared and run again.
- Then publish, downstream, will run.
- The code is the DAG''s file as it is now.
Risks
- load will probably fail again, unless its cause (code-error) has been fixed.',NULL,'worked','{"spans": [{"kind": "plain", "value": "The run is green."}]}','{"inputs": [], "commit": null}','{"channel": "C0ALERTS01", "thread": "1798789079.136317"}','U0ONCALL01','2027-01-01 07:37:59.153392','U0ONCALL01','2027-01-01 07:37:59.287637','2027-01-01 07:38:02.721143');
INSERT INTO "fix_orders" VALUES(2,'8cNsf_KdteSFM-EjD9JTZ-GVMdGL60L8IJObYe2Ty8I','default','{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load"}','stock','{"spans": [{"kind": "code", "value": "stock"}]}','',NULL,'refused','{"spans": [{"kind": "plain", "value": "You are not allowed to apply the retry fix. Ask "}, {"kind": "person", "value": "S0OPERATOR"}, {"kind": "plain", "value": "."}]}','{}','{"channel": "C0ALERTS01", "thread": "1798789084.248229"}','U0ANALYST1','2027-01-01 07:38:08.822027',NULL,NULL,'2027-01-01 07:38:08.822027');
INSERT INTO "fix_orders" VALUES(3,'Cp0E73wLx3z5xJ4CJc2gjRRD7VjKDLp68fd0hOKUY8Y','default','{"remedy": "pause", "dag_id": "payroll", "arguments": {"reason": "waiting for the bank"}}','payroll','{"spans": [{"kind": "code", "value": "payroll"}]}','Pause payroll
What will change
- No new runs or tasks will start. Tasks that are running will finish.
Risks
- Whatever waits for this DAG''s data waits too.',NULL,'worked','{"spans": [{"kind": "plain", "value": "It is paused: \u201cwaiting for the bank\u201d. I will remind you in 4 hours."}]}','{"inputs": ["reason", "remind"], "commit": null}','{"channel": "C0ALERTS01"}','U0ONCALL01','2027-01-01 07:38:08.844388','U0ONCALL01','2027-01-01 07:38:08.939371','2027-01-01 07:38:09.197665');
CREATE TABLE fix_pauses (
	deployment TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	"by" TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	reason TEXT NOT NULL, 
	place JSON NOT NULL, 
	remind_at DATETIME, 
	PRIMARY KEY (deployment, dag_id)
);
INSERT INTO "fix_pauses" VALUES('default','payroll','U0ONCALL01','2027-01-01 07:38:09.206151','waiting for the bank','{"channel": "C0ALERTS01"}','2027-01-01 11:38:09.206151');
CREATE TABLE fix_steps (
	id INTEGER NOT NULL, 
	order_id INTEGER NOT NULL, 
	deployment TEXT NOT NULL, 
	fix JSON NOT NULL, 
	dag_id TEXT, 
	run_id TEXT, 
	logical_date DATETIME, 
	target TEXT NOT NULL, 
	previewed_turn INTEGER, 
	turn INTEGER, 
	basis JSON, 
	"before" JSON NOT NULL, 
	state TEXT NOT NULL, 
	remark JSON NOT NULL, 
	noted BOOLEAN NOT NULL, 
	sent_at DATETIME, 
	ended_at DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_fix_steps_target UNIQUE (target, turn), 
	CONSTRAINT fk_fix_steps_order_id FOREIGN KEY(order_id) REFERENCES fix_orders (id) ON DELETE CASCADE
);
INSERT INTO "fix_steps" VALUES(1,1,'default','{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load"}','sales','monday',NULL,'default/run/sales/monday',0,0,'{"load": ["failed", 1, 0]}','{"clear": {"dag_id": "sales", "run_id": "monday", "tasks": [{"task_id": "load", "map_index": -1}], "only_failed": true, "downstream": true, "latest_version": null}, "commit": null, "cleared": ["load", "publish"], "main": ["load"], "witness": ["load", -1, "failed", 1, 0], "run_ended": "2027-01-01T07:37:56.712530+00:00", "attempts": 0}','worked','{"spans": [{"kind": "plain", "value": "The run is green."}]}',1,'2027-01-01 07:37:59.300925','2027-01-01 07:38:02.692553');
INSERT INTO "fix_steps" VALUES(2,3,'default','{"remedy": "pause", "dag_id": "payroll", "arguments": {"reason": "waiting for the bank", "remind": "4h"}}','payroll',NULL,NULL,'default/pause/payroll',0,0,'{}','{"attempts": 0}','worked','{"spans": [{"kind": "plain", "value": "It is paused: \u201cwaiting for the bank\u201d. I will remind you in 4 hours."}]}',1,'2027-01-01 07:38:08.946349','2027-01-01 07:38:09.135115');
CREATE TABLE incidents (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	deployment TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	kind_key TEXT NOT NULL, 
	is_burst BOOLEAN NOT NULL, 
	evidence JSON, 
	opened_at DATETIME NOT NULL, 
	grew_at DATETIME NOT NULL, 
	closed_at DATETIME, 
	episode INTEGER NOT NULL, 
	acknowledged_by TEXT, 
	snoozed_by TEXT, 
	snoozed_until DATETIME);
INSERT INTO "incidents" VALUES(1,'default','code-error','f474ad776ada7ebaccd86543',0,'{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "sales", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:37:57.665045Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "sales"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "sales"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "sales", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:37:56.712530Z"}, "answer": {"text": "::group::Log message source details\n::endgroup::\n[2027-01-01T07:37:56.712530Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/sales.py\n[2027-01-01T07:37:56.712530Z] {task} ERROR - Task failed with exception\nTraceback (most recent call last):\n  File \"/opt/airflow/dags/sales.py\", line 12, in load\nZeroDivisionError: division by zero\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "sales", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "sales", "limit": 25}, "answer": {"items": [{"dag_id": "sales", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:36:56.712453Z", "interval_start": "2027-01-01T07:36:56.712453Z", "interval_end": "2027-01-01T07:36:56.712453Z", "run_after": "2027-01-01T07:36:56.712453Z", "queued_at": "2027-01-01T07:37:16.712530Z", "start": "2027-01-01T07:37:16.712530Z", "end": "2027-01-01T07:37:56.712530Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "sales"}, "answer": {"dag_id": "sales", "file": "sales.py", "bundle": "dags-folder", "file_token": "token-of-sales.py", "last_parsed": "2027-01-01T07:37:52.722593Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "sales", "run_id": "monday"}, "answer": {"dag_id": "sales", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:36:56.712453Z", "interval_start": "2027-01-01T07:36:56.712453Z", "interval_end": "2027-01-01T07:36:56.712453Z", "run_after": "2027-01-01T07:36:56.712453Z", "queued_at": "2027-01-01T07:37:16.712530Z", "start": "2027-01-01T07:37:16.712530Z", "end": "2027-01-01T07:37:56.712530Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "sales", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:16.712530Z"}, "answer": {"items": [{"dag_id": "sales", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:36:56.712453Z", "queued_at": "2027-01-01T07:37:36.712530Z", "start": "2027-01-01T07:37:36.712530Z", "end": "2027-01-01T07:37:56.712530Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "sales", "file_token": "token-of-sales.py"}, "answer": "with DAG(\"sales\", schedule=None):\n    extract >> load >> publish\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:sales.py"}, "answer": [{"digest": "cc4b42ed4670a386d05a1084", "text": "with DAG(\"sales\", schedule=None):\n    extract >> load >> publish\n", "first_seen": "2027-01-01T07:37:51.981309Z", "last_seen": "2027-01-01T07:37:57.638184Z"}]}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:16.712530Z"}, "answer": {"items": [], "total": 0}}]}','2027-01-01 07:37:58.640788','2027-01-01 07:37:58.887771','2027-01-01 07:38:00.359402',1,NULL,NULL,NULL);
INSERT INTO "incidents" VALUES(2,'default','code-error','f6a73cd395276385b7cc73b2',0,'{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "stock", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:38:02.969450Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "stock"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "stock"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "stock", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:38:02.812609Z"}, "answer": {"text": "::group::Log message source details\n::endgroup::\n[2027-01-01T07:38:02.812609Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/stock.py\n[2027-01-01T07:38:02.812609Z] {task} ERROR - Task failed with exception\nTraceback (most recent call last):\n  File \"/opt/airflow/dags/stock.py\", line 12, in load\nKeyError: ''sku''\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "stock", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "stock", "limit": 25}, "answer": {"items": [{"dag_id": "stock", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:02.812536Z", "interval_start": "2027-01-01T07:37:02.812536Z", "interval_end": "2027-01-01T07:37:02.812536Z", "run_after": "2027-01-01T07:37:02.812536Z", "queued_at": "2027-01-01T07:37:22.812609Z", "start": "2027-01-01T07:37:22.812609Z", "end": "2027-01-01T07:38:02.812609Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "stock"}, "answer": {"dag_id": "stock", "file": "stock.py", "bundle": "dags-folder", "file_token": "token-of-stock.py", "last_parsed": "2027-01-01T07:37:57.978792Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "stock", "run_id": "monday"}, "answer": {"dag_id": "stock", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:02.812536Z", "interval_start": "2027-01-01T07:37:02.812536Z", "interval_end": "2027-01-01T07:37:02.812536Z", "run_after": "2027-01-01T07:37:02.812536Z", "queued_at": "2027-01-01T07:37:22.812609Z", "start": "2027-01-01T07:37:22.812609Z", "end": "2027-01-01T07:38:02.812609Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "stock", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:22.812609Z"}, "answer": {"items": [{"dag_id": "stock", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:37:02.812536Z", "queued_at": "2027-01-01T07:37:42.812609Z", "start": "2027-01-01T07:37:42.812609Z", "end": "2027-01-01T07:38:02.812609Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "stock", "file_token": "token-of-stock.py"}, "answer": "with DAG(\"stock\", schedule=None):\n    extract >> load >> publish\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:stock.py"}, "answer": []}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:22.812609Z"}, "answer": {"items": [], "total": 0}}]}','2027-01-01 07:38:03.017842','2027-01-01 07:38:03.034165',NULL,1,'U0ONCALL01',NULL,NULL);
INSERT INTO "incidents" VALUES(3,'default','disk-full','4d07be861727e76021e8d0e3',0,'{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "ledger", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:38:10.484409Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "ledger"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "ledger"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "ledger", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:38:10.422958Z"}, "answer": {"text": "::group::Log message source details\n::endgroup::\n[2027-01-01T07:38:10.422958Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/ledger.py\n[2027-01-01T07:38:10.422958Z] {task} ERROR - Task failed with exception\nTraceback (most recent call last):\n  File \"/opt/airflow/dags/ledger.py\", line 12, in load\nOSError: [Errno 28] No space left on device\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "ledger", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "ledger", "limit": 25}, "answer": {"items": [{"dag_id": "ledger", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:10.422890Z", "interval_start": "2027-01-01T07:37:10.422890Z", "interval_end": "2027-01-01T07:37:10.422890Z", "run_after": "2027-01-01T07:37:10.422890Z", "queued_at": "2027-01-01T07:37:30.422958Z", "start": "2027-01-01T07:37:30.422958Z", "end": "2027-01-01T07:38:10.422958Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "ledger"}, "answer": {"dag_id": "ledger", "file": "ledger.py", "bundle": "dags-folder", "file_token": "token-of-ledger.py", "last_parsed": "2027-01-01T07:38:05.491294Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "ledger", "run_id": "monday"}, "answer": {"dag_id": "ledger", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:10.422890Z", "interval_start": "2027-01-01T07:37:10.422890Z", "interval_end": "2027-01-01T07:37:10.422890Z", "run_after": "2027-01-01T07:37:10.422890Z", "queued_at": "2027-01-01T07:37:30.422958Z", "start": "2027-01-01T07:37:30.422958Z", "end": "2027-01-01T07:38:10.422958Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "ledger", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:30.422958Z"}, "answer": {"items": [{"dag_id": "ledger", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:37:10.422890Z", "queued_at": "2027-01-01T07:37:50.422958Z", "start": "2027-01-01T07:37:50.422958Z", "end": "2027-01-01T07:38:10.422958Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "ledger", "file_token": "token-of-ledger.py"}, "answer": "with DAG(\"ledger\", schedule=None):\n    extract >> load >> publish\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:ledger.py"}, "answer": []}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:30.422958Z"}, "answer": {"items": [], "total": 0}}]}','2027-01-01 07:38:10.521811','2027-01-01 07:38:10.537407','2027-01-01 07:38:11.811776',1,NULL,NULL,NULL);
CREATE TABLE jobs (
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	payload JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	asked_again_for DATETIME, 
	failures INTEGER NOT NULL, 
	lease TEXT, 
	leased_until DATETIME, timed_at DATETIME, 
	PRIMARY KEY (kind, "key")
);
INSERT INTO "jobs" VALUES('sweep','default','{}','2027-01-01 07:37:56.658439','2027-01-01 07:38:56.967203',NULL,0,NULL,NULL,'2027-01-01 07:37:57.933842');
INSERT INTO "jobs" VALUES('poll','default','{}','2027-01-01 07:37:56.662323','2027-01-01 07:38:18.712883',NULL,0,NULL,NULL,'2027-01-01 07:38:17.792253');
INSERT INTO "jobs" VALUES('look','default','{}','2027-01-01 07:37:56.664058','2027-01-01 07:38:18.712261',NULL,0,NULL,NULL,'2027-01-01 07:38:17.757985');
INSERT INTO "jobs" VALUES('digest','09:00:00 UTC','{}','2027-01-01 07:37:56.665827','2027-01-01 09:00:00.000000',NULL,0,NULL,NULL,'2027-01-01 07:37:56.665827');
INSERT INTO "jobs" VALUES('prune','all','{}','2027-01-01 07:37:56.666937','2027-01-01 13:37:57.649338',NULL,0,NULL,NULL,'2027-01-01 07:37:57.649357');
INSERT INTO "jobs" VALUES('incident-reminder','1','{}','2027-01-01 07:37:58.984428','2027-01-01 08:07:58.984402','2027-01-01 08:07:59.004345',0,NULL,NULL,'2027-01-01 07:37:58.984428');
INSERT INTO "jobs" VALUES('recheck:default','stock','{}','2027-01-01 07:38:03.031629','2027-01-01 07:43:03.017842',NULL,0,NULL,NULL,'2027-01-01 07:38:03.031629');
INSERT INTO "jobs" VALUES('incident-reminder','2','{}','2027-01-01 07:38:03.050551','2027-01-01 08:08:03.050531','2027-01-01 08:08:03.052986',0,NULL,NULL,'2027-01-01 07:38:03.050551');
INSERT INTO "jobs" VALUES('fix-unseen','Cp0E73wLx3z5xJ4CJc2gjRRD7VjKDLp68fd0hOKUY8Y','{}','2027-01-01 07:38:08.968220','2027-01-01 07:38:18.968207',NULL,0,NULL,NULL,'2027-01-01 07:38:08.968220');
INSERT INTO "jobs" VALUES('paused-dag:default','{"deployment": "default", "dag_id": "payroll"}','{}','2027-01-01 07:38:09.210127','2027-01-01 07:43:09.206151',NULL,0,NULL,NULL,'2027-01-01 07:38:09.210127');
INSERT INTO "jobs" VALUES('mute-end','tmp_* 2027-01-31 07:38:10.220520+00:00','{"deployment": null, "pattern": "tmp_*"}','2027-01-01 07:38:10.231363','2027-01-31 07:38:10.220520',NULL,0,NULL,NULL,'2027-01-01 07:38:10.231363');
INSERT INTO "jobs" VALUES('recheck:default','ledger','{}','2027-01-01 07:38:10.535037','2027-01-01 07:43:10.521811',NULL,0,NULL,NULL,'2027-01-01 07:38:10.535037');
INSERT INTO "jobs" VALUES('incident-reminder','3','{}','2027-01-01 07:38:10.551857','2027-01-01 08:08:10.551837','2027-01-01 08:08:10.553916',0,NULL,NULL,'2027-01-01 07:38:10.551857');
CREATE TABLE mutes (
	id INTEGER NOT NULL, 
	deployment TEXT, 
	pattern TEXT NOT NULL, 
	cause TEXT, 
	until DATETIME, 
	author TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "mutes" VALUES(1,NULL,'tmp_*',NULL,'2027-01-31 07:38:10.220520','U0ONCALL01','scratch work','2027-01-01 07:38:10.228379');
CREATE TABLE occurrences (
	id INTEGER NOT NULL, 
	deployment TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	incident_id INTEGER, 
	kind TEXT NOT NULL, 
	scope TEXT, 
	subject TEXT NOT NULL, 
	dag_id TEXT, 
	run_id TEXT, 
	task_id TEXT, 
	map_index INTEGER NOT NULL, 
	try_number INTEGER, 
	operator TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	finding JSON NOT NULL, 
	not_checked JSON NOT NULL, 
	basis TEXT NOT NULL, 
	own_key TEXT, 
	run_key TEXT, 
	shared_key TEXT, 
	inherited BOOLEAN NOT NULL, 
	owes_a_run BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	happened_at DATETIME NOT NULL, 
	filed_at DATETIME NOT NULL, 
	ending TEXT, 
	ended_at DATETIME, 
	ended_by TEXT, 
	waived_by TEXT, change_key TEXT, from_older_release BOOLEAN DEFAULT 1 NOT NULL, note TEXT, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_occurrences_deployment UNIQUE (deployment, "key"), 
	CONSTRAINT fk_occurrences_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "occurrences" VALUES(1,'default','task
sales
monday
load
-1
1',1,'failure',NULL,'sales','sales','monday','load',-1,1,'PythonOperator','code-error','warning','{"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:37:56.712530+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run''s input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run''s input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:37:56.712530Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}','[]','read','ca165e3a45b283f527bad0d9','10c271f7e5a93d26af7f100c','275d63e0f650520f8ec61833',0,1,'done','2027-01-01 07:37:56.712530','2027-01-01 07:37:58.640788','rerun','2027-01-01 07:38:00.351293',NULL,NULL,NULL,0,NULL);
INSERT INTO "occurrences" VALUES(2,'default','task
stock
monday
load
-1
1',2,'failure',NULL,'stock','stock','monday','load',-1,1,'PythonOperator','code-error','warning','{"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: ''sku''", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "''sku''", "error": "KeyError: ''sku''", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:02.812609Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}','[]','read','842d4df43ea4c4cf1fd6c92f','6c74a1311b7c69b7e4934ea8','b4d5a532da4d716f46914258',0,1,'open','2027-01-01 07:38:02.812609','2027-01-01 07:38:03.017842',NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "occurrences" VALUES(3,'default','task
ledger
monday
load
-1
1',3,'failure',NULL,'ledger','ledger','monday','load',-1,1,'PythonOperator','disk-full','critical','{"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:10.422958+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:10.422958Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}','[]','read','5c315e3173da0565130e3af2','9e8b8d4861afa84184538928','5861b390cd82db01ff9d456d',0,1,'owed','2027-01-01 07:38:10.422958','2027-01-01 07:38:10.521811','resolved','2027-01-01 07:38:11.804849','U0ONCALL01',NULL,NULL,0,'Emptied the scratch folder');
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	thread TEXT, 
	parent_id INTEGER, 
	content JSON, 
	revision INTEGER NOT NULL, 
	changed_at DATETIME NOT NULL, 
	pending_since DATETIME, 
	delivery_id TEXT, 
	attempted_at DATETIME, 
	posted_channel TEXT, 
	message_id TEXT, 
	refusal TEXT, thread_refusal TEXT, failures INTEGER DEFAULT '0' NOT NULL, retry_at DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_outbox_kind UNIQUE (kind, "key", channel)
);
INSERT INTO "outbox" VALUES(1,'incident','1/C0ALERTS01','C0ALERTS01',NULL,NULL,'null',2,'2027-01-01 07:38:00.362017',NULL,'8a0a73d67601463d8ca97a974afa1644','2027-01-01 07:37:59.113518','C0ALERTS01','1798789079.136317',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(2,'fix','lwy8TPCyiYKc9xaQVhXJgQCJvaBjlbWSFaQOll2gr8w','C0ALERTS01','1798789079.136317',NULL,'null',6,'2027-01-01 07:38:02.723811',NULL,'a8b09dcd33004679a53244a4c1a9bd3f','2027-01-01 07:38:00.263021','C0ALERTS01','1798789080.274279',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(3,'message','incident/1/closed/1','C0ALERTS01',NULL,1,'{"headline": {"spans": [{"kind": "plain", "value": "\ud83d\udfe2 ", "url": ""}, {"kind": "bold", "value": "sales:", "url": ""}, {"kind": "plain", "value": " recovered", "url": ""}], "detailed": []}, "blocks": [], "broadcast": false}',1,'2027-01-01 07:38:00.373295',NULL,'0cdbf66aa4e54831bcaf41648ec66c9f','2027-01-01 07:38:05.708745','C0ALERTS01','1798789085.724066',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(4,'message','fix/lwy8TPCyiYKc9xaQVhXJgQCJvaBjlbWSFaQOll2gr8w/2027-01-01T07:38:02.727602+00:00','C0ALERTS01','1798789079.136317',NULL,'{"headline": {"spans": [{"kind": "plain", "value": "\u2705 ", "url": ""}, {"kind": "bold", "value": "It worked.", "url": ""}, {"kind": "plain", "value": " The run is green.", "url": ""}], "detailed": []}, "blocks": [{"text": {"spans": [{"kind": "plain", "value": "Fix: retry ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " in ", "url": ""}, {"kind": "code", "value": "sales", "url": ""}, {"kind": "plain", "value": " (asked for by ", "url": ""}, {"kind": "person", "value": "U0ONCALL01", "url": ""}, {"kind": "plain", "value": ")", "url": ""}], "detailed": []}, "kind": "note"}], "broadcast": false}',1,'2027-01-01 07:38:02.728598',NULL,'cae718f42b53429fb03edbc59ad89991','2027-01-01 07:38:02.772387','C0ALERTS01','1798789082.810228',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(5,'incident','2/C0ALERTS01','C0ALERTS01',NULL,NULL,'null',2,'2027-01-01 07:38:04.296741',NULL,'fa15d14b875045f4a5d3720bcc46ba65','2027-01-01 07:38:04.235626','C0ALERTS01','1798789084.248229',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(6,'fix','Cp0E73wLx3z5xJ4CJc2gjRRD7VjKDLp68fd0hOKUY8Y','C0ALERTS01',NULL,NULL,'null',5,'2027-01-01 07:38:09.200693',NULL,'8a29240b8265410caf9cd204cc6152ae','2027-01-01 07:38:10.200697','C0ALERTS01','1798789090.214176',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(7,'incident','3/C0ALERTS01','C0ALERTS01',NULL,NULL,'null',2,'2027-01-01 07:38:11.813319',NULL,'557e2b64a3704199bff89c5179a7a2c5','2027-01-01 07:38:11.746030','C0ALERTS01','1798789091.760103',NULL,NULL,0,NULL);
INSERT INTO "outbox" VALUES(8,'message','incident/3/closed/1','C0ALERTS01',NULL,7,'{"headline": {"spans": [{"kind": "plain", "value": "\u26aa ", "url": ""}, {"kind": "bold", "value": "ledger:", "url": ""}, {"kind": "plain", "value": " resolved by ", "url": ""}, {"kind": "person", "value": "U0ONCALL01", "url": ""}, {"kind": "plain", "value": ", 1 run still owed", "url": ""}], "detailed": []}, "blocks": [], "broadcast": false}',1,'2027-01-01 07:38:11.822108',NULL,'6138d258ff8b49078da94aa5d9e51158','2027-01-01 07:38:14.735223','C0ALERTS01','1798789094.765657',NULL,NULL,0,NULL);
CREATE TABLE pages (
	incident_id INTEGER NOT NULL, 
	webhook TEXT NOT NULL, 
	event TEXT NOT NULL, 
	PRIMARY KEY (incident_id, webhook), 
	CONSTRAINT fk_pages_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE profiles (
	deployment TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	file TEXT NOT NULL, 
	tags JSON NOT NULL, 
	owners JSON NOT NULL, 
	read_at DATETIME NOT NULL, 
	was_parsed BOOLEAN, 
	due_at DATETIME, ran_at DATETIME, 
	PRIMARY KEY (deployment, dag_id)
);
INSERT INTO "profiles" VALUES('default','payroll','payroll.py','[]','["airflow"]','2027-01-01 07:37:57.190352',1,NULL,'2027-01-01 07:37:55.984735');
INSERT INTO "profiles" VALUES('default','sales','sales.py','[]','["airflow"]','2027-01-01 07:37:57.190358',1,NULL,'2027-01-01 07:37:59.818862');
INSERT INTO "profiles" VALUES('default','stock','stock.py','[]','["airflow"]','2027-01-01 07:38:03.012644',NULL,NULL,'2027-01-01 07:38:02.812609');
INSERT INTO "profiles" VALUES('default','ledger','ledger.py','[]','["airflow"]','2027-01-01 07:38:10.516663',NULL,NULL,'2027-01-01 07:38:10.422958');
CREATE TABLE shelf (
	id TEXT NOT NULL, 
	content JSON NOT NULL, 
	stored_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "shelf" VALUES('a50b12ec0a71cd0ec933135f','{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:37:56.712530+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run''s input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run''s input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:37:56.712530Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}}','2027-01-01 07:37:59.109736');
INSERT INTO "shelf" VALUES('6035b9d523ada9bd9893755c','{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:37:56.712530+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run''s input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run''s input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:37:56.712530Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}}','2027-01-01 07:38:01.719691');
INSERT INTO "shelf" VALUES('577e975e95e675cd6101a607','{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: ''sku''", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "''sku''", "error": "KeyError: ''sku''", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:02.812609Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}','2027-01-01 07:38:08.798606');
INSERT INTO "shelf" VALUES('a0b74e1e25507e872b04539c','{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: ''sku''", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "''sku''", "error": "KeyError: ''sku''", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:02.812609Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}','2027-01-01 07:38:10.389732');
INSERT INTO "shelf" VALUES('e462c67f8cacb36c2e58c991','{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": []}, "excerpt": "", "exception_type": null, "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {}, "since": "2027-01-01T07:38:02.812609Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}','2027-01-01 07:38:10.397876');
INSERT INTO "shelf" VALUES('721c01dc92e26c8ee2fb8e68','{"message": {"headline": {"spans": [{"kind": "plain", "value": "\ud83d\udfe0 ", "url": ""}, {"kind": "bold", "value": "stock: ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}], "detailed": []}, "blocks": [{"lines": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "numbered": false, "first": 1, "kind": "bullets"}, {"content": "KeyError: ''sku''", "kind": "preformatted"}, {"text": {"spans": [{"kind": "bold", "value": "A retry alone will not help.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"text": {"spans": [{"kind": "bold", "value": "Next:", "url": ""}, {"kind": "plain", "value": " Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"buttons": [{"label": "Retry\u2026", "action": "fix:retry", "value": "{\"deployment\":\"default\",\"fix\":{\"remedy\":\"retry\",\"dag_id\":\"stock\",\"run_id\":\"monday\",\"task_id\":\"load\"}}", "url": "", "style": null}, {"label": "Runbook", "action": "runbook", "value": "a0b74e1e25507e872b04539c", "url": "", "style": null}, {"label": "Open in Airflow", "action": "link", "value": "", "url": "http://127.0.0.1:42951/dags/stock/runs/monday/tasks/load?try_number=1", "style": null}], "more": [], "kind": "buttons"}], "broadcast": false}, "for_outsiders": {"headline": {"spans": [{"kind": "plain", "value": "\ud83d\udfe0 ", "url": ""}, {"kind": "bold", "value": "stock: ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task''s code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": []}, "blocks": [{"lines": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:02.812609+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "numbered": false, "first": 1, "kind": "bullets"}, {"text": {"spans": [{"kind": "bold", "value": "A retry alone will not help.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"text": {"spans": [{"kind": "bold", "value": "Next:", "url": ""}, {"kind": "plain", "value": " Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API''s answer, check the status first.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"buttons": [{"label": "Retry\u2026", "action": "fix:retry", "value": "{\"deployment\":\"default\",\"fix\":{\"remedy\":\"retry\",\"dag_id\":\"stock\",\"run_id\":\"monday\",\"task_id\":\"load\"}}", "url": "", "style": null}, {"label": "Runbook", "action": "runbook", "value": "e462c67f8cacb36c2e58c991", "url": "", "style": null}, {"label": "Open in Airflow", "action": "link", "value": "", "url": "http://127.0.0.1:42951/dags/stock/runs/monday/tasks/load?try_number=1", "style": null}], "more": [], "kind": "buttons"}], "broadcast": false}, "timeline": null, "dags": [["default", "stock"]], "diagnosis": null, "nonce": "310a96eaccb04cc0a8374aecf3ca20b0", "asked_about": "stock"}','2027-01-01 07:38:10.415390');
INSERT INTO "shelf" VALUES('498e3932bc53cec5fad454dc','{"deployment": "default", "finding": {"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:10.422958+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:10.422958Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}}','2027-01-01 07:38:11.743206');
INSERT INTO "shelf" VALUES('967d07ae4b5dbf14e9621e3e','{"deployment": "default", "finding": {"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:10.422958+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:10.422958Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}}','2027-01-01 07:38:13.255741');
CREATE TABLE suspects (
	deployment TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	inherited BOOLEAN NOT NULL, 
	wanted BOOLEAN NOT NULL, 
	not_before DATETIME, 
	looks INTEGER NOT NULL, 
	looked_at DATETIME, 
	PRIMARY KEY (deployment, scope)
);
INSERT INTO "suspects" VALUES('default','empty
sales
monday','empty','sales','2027-01-01 07:37:59.818862+00:00',0,0,NULL,1,'2027-01-01 07:38:01.717979');
CREATE TABLE watches (
	deployment TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	cursor DATETIME, 
	polled_at DATETIME, 
	failing_since DATETIME, 
	sweep_offset INTEGER NOT NULL, 
	swept_once BOOLEAN NOT NULL, edits_read_at DATETIME, green_at DATETIME, skips_read_at DATETIME, 
	PRIMARY KEY (deployment)
);
INSERT INTO "watches" VALUES('default','2027-01-01 07:37:56.656171','2027-01-01 07:38:17.759843','2027-01-01 07:38:17.784015',NULL,0,1,NULL,'2027-01-01 07:37:59.818862',NULL);
CREATE INDEX ix_jobs_due_at ON jobs (due_at);
CREATE INDEX ix_outbox_parent_id ON outbox (parent_id);
CREATE INDEX ix_outbox_pending_since ON outbox (pending_since);
CREATE INDEX ix_shelf_stored_at ON shelf (stored_at);
CREATE INDEX ix_fix_orders_dag_id ON fix_orders (dag_id);
CREATE INDEX ix_fix_orders_asked_at ON fix_orders (asked_at);
CREATE INDEX ix_fix_orders_scope ON fix_orders (scope);
CREATE INDEX ix_fix_steps_order_id ON fix_steps (order_id);
CREATE INDEX ix_fix_steps_dag_id ON fix_steps (dag_id);
CREATE INDEX ix_incidents_opened_at ON incidents (opened_at);
CREATE INDEX ix_incidents_closed_at ON incidents (closed_at);
CREATE INDEX ix_occurrences_incident_id ON occurrences (incident_id);
CREATE INDEX ix_occurrences_run_key ON occurrences (run_key);
CREATE INDEX ix_occurrences_state ON occurrences (state);
CREATE INDEX ix_occurrences_dag_id ON occurrences (dag_id);
CREATE INDEX ix_occurrences_own_key ON occurrences (own_key);
CREATE INDEX ix_occurrences_shared_key ON occurrences (shared_key);
CREATE INDEX ix_occurrences_filed_at ON occurrences (filed_at);
CREATE INDEX ix_occurrences_scope ON occurrences (scope);
CREATE INDEX ix_jobs_timed_at ON jobs (timed_at);
CREATE INDEX ix_jobs_leased_until ON jobs (leased_until);
CREATE INDEX ix_copies_file ON copies (deployment, file);
CREATE INDEX ix_occurrences_change_key ON occurrences (change_key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('copies',5);
INSERT INTO "sqlite_sequence" VALUES('incidents',3);
INSERT INTO "sqlite_sequence" VALUES('audiences',3);
COMMIT;
