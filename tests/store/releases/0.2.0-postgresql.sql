--
-- PostgreSQL database dump
--

\restrict s6nWGbcO4SznXss5bOAL2Pg2IhTvGnlSnZKPGBZzfNhXvyZtaYEcucunlIEG7rO

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: audiences; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audiences (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    channel text NOT NULL,
    mode text NOT NULL,
    subject text NOT NULL,
    dag_id text,
    mentions json NOT NULL,
    log_text boolean,
    inherited boolean NOT NULL,
    told boolean NOT NULL,
    in_trouble boolean DEFAULT false NOT NULL,
    held boolean DEFAULT false NOT NULL,
    reminded boolean DEFAULT false NOT NULL,
    quiet_hours json,
    episode integer DEFAULT 1 NOT NULL
);


--
-- Name: audiences_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.audiences_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: audiences_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.audiences_id_seq OWNED BY public.audiences.id;


--
-- Name: copies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.copies (
    id integer NOT NULL,
    deployment text NOT NULL,
    file text NOT NULL,
    digest text NOT NULL,
    text text,
    first_seen timestamp without time zone NOT NULL,
    last_seen timestamp without time zone NOT NULL,
    commits json NOT NULL,
    last_commit text
);


--
-- Name: copies_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.copies_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: copies_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.copies_id_seq OWNED BY public.copies.id;


--
-- Name: failures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.failures (
    deployment text NOT NULL,
    key text NOT NULL,
    dag_id text NOT NULL,
    run_id text NOT NULL,
    failed json NOT NULL,
    happened_at timestamp without time zone NOT NULL,
    inherited boolean NOT NULL
);


--
-- Name: feedback; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.feedback (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    deployment text NOT NULL,
    author text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    right_cause text NOT NULL,
    note text NOT NULL,
    finding json NOT NULL,
    evidence json
);


--
-- Name: feedback_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.feedback_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: feedback_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.feedback_id_seq OWNED BY public.feedback.id;


--
-- Name: fix_orders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.fix_orders (
    id integer NOT NULL,
    token text NOT NULL,
    deployment text NOT NULL,
    fix json NOT NULL,
    dag_id text,
    what json NOT NULL,
    preview text NOT NULL,
    scope text,
    state text NOT NULL,
    remark json NOT NULL,
    memory json NOT NULL,
    place json NOT NULL,
    asked_by text NOT NULL,
    asked_at timestamp without time zone NOT NULL,
    confirmed_by text,
    confirmed_at timestamp without time zone,
    ended_at timestamp without time zone
);


--
-- Name: fix_orders_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.fix_orders_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: fix_orders_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.fix_orders_id_seq OWNED BY public.fix_orders.id;


--
-- Name: fix_pauses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.fix_pauses (
    deployment text NOT NULL,
    dag_id text NOT NULL,
    by text NOT NULL,
    since timestamp without time zone NOT NULL,
    reason text NOT NULL,
    place json NOT NULL,
    remind_at timestamp without time zone
);


--
-- Name: fix_steps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.fix_steps (
    id integer NOT NULL,
    order_id integer NOT NULL,
    deployment text NOT NULL,
    fix json NOT NULL,
    dag_id text,
    run_id text,
    logical_date timestamp without time zone,
    target text NOT NULL,
    previewed_turn integer,
    turn integer,
    basis json,
    before json NOT NULL,
    state text NOT NULL,
    remark json NOT NULL,
    noted boolean NOT NULL,
    sent_at timestamp without time zone,
    ended_at timestamp without time zone
);


--
-- Name: fix_steps_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.fix_steps_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: fix_steps_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.fix_steps_id_seq OWNED BY public.fix_steps.id;


--
-- Name: incidents; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.incidents (
    id integer NOT NULL,
    deployment text NOT NULL,
    cause text NOT NULL,
    kind_key text NOT NULL,
    is_burst boolean NOT NULL,
    evidence json,
    opened_at timestamp without time zone NOT NULL,
    grew_at timestamp without time zone NOT NULL,
    closed_at timestamp without time zone,
    episode integer NOT NULL,
    acknowledged_by text,
    snoozed_by text,
    snoozed_until timestamp without time zone
);


--
-- Name: incidents_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.incidents_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: incidents_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.incidents_id_seq OWNED BY public.incidents.id;


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    kind text NOT NULL,
    key text NOT NULL,
    payload json NOT NULL,
    created_at timestamp without time zone NOT NULL,
    due_at timestamp without time zone NOT NULL,
    asked_again_for timestamp without time zone,
    failures integer NOT NULL,
    lease text,
    leased_until timestamp without time zone,
    timed_at timestamp without time zone
);


--
-- Name: mutes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mutes (
    id integer NOT NULL,
    deployment text,
    pattern text NOT NULL,
    cause text,
    until timestamp without time zone,
    author text NOT NULL,
    reason text NOT NULL,
    created_at timestamp without time zone NOT NULL
);


--
-- Name: mutes_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.mutes_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: mutes_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.mutes_id_seq OWNED BY public.mutes.id;


--
-- Name: occurrences; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.occurrences (
    id integer NOT NULL,
    deployment text NOT NULL,
    key text NOT NULL,
    incident_id integer,
    kind text NOT NULL,
    scope text,
    subject text NOT NULL,
    dag_id text,
    run_id text,
    task_id text,
    map_index integer NOT NULL,
    try_number integer,
    operator text NOT NULL,
    cause text NOT NULL,
    severity text NOT NULL,
    finding json NOT NULL,
    not_checked json NOT NULL,
    basis text NOT NULL,
    own_key text,
    run_key text,
    shared_key text,
    inherited boolean NOT NULL,
    owes_a_run boolean NOT NULL,
    state text NOT NULL,
    happened_at timestamp without time zone NOT NULL,
    filed_at timestamp without time zone NOT NULL,
    ending text,
    ended_at timestamp without time zone,
    ended_by text,
    waived_by text,
    change_key text,
    from_older_release boolean DEFAULT true NOT NULL,
    note text
);


--
-- Name: occurrences_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.occurrences_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: occurrences_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.occurrences_id_seq OWNED BY public.occurrences.id;


--
-- Name: outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outbox (
    id integer NOT NULL,
    kind text NOT NULL,
    key text NOT NULL,
    channel text NOT NULL,
    thread text,
    parent_id integer,
    content json,
    revision integer NOT NULL,
    changed_at timestamp without time zone NOT NULL,
    pending_since timestamp without time zone,
    delivery_id text,
    attempted_at timestamp without time zone,
    posted_channel text,
    message_id text,
    refusal text,
    thread_refusal text,
    failures integer DEFAULT 0 NOT NULL,
    retry_at timestamp without time zone
);


--
-- Name: outbox_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.outbox_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: outbox_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;


--
-- Name: pages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pages (
    incident_id integer NOT NULL,
    webhook text NOT NULL,
    event text NOT NULL
);


--
-- Name: profiles; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.profiles (
    deployment text NOT NULL,
    dag_id text NOT NULL,
    file text NOT NULL,
    tags json NOT NULL,
    owners json NOT NULL,
    read_at timestamp without time zone NOT NULL,
    was_parsed boolean,
    due_at timestamp without time zone,
    ran_at timestamp without time zone
);


--
-- Name: shelf; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shelf (
    id text NOT NULL,
    content json NOT NULL,
    stored_at timestamp without time zone NOT NULL
);


--
-- Name: suspects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.suspects (
    deployment text NOT NULL,
    scope text NOT NULL,
    reason text NOT NULL,
    dag_id text NOT NULL,
    detail text NOT NULL,
    inherited boolean NOT NULL,
    wanted boolean NOT NULL,
    not_before timestamp without time zone,
    looks integer NOT NULL,
    looked_at timestamp without time zone
);


--
-- Name: watches; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.watches (
    deployment text NOT NULL,
    started_at timestamp without time zone NOT NULL,
    cursor timestamp without time zone,
    polled_at timestamp without time zone,
    failing_since timestamp without time zone,
    sweep_offset integer NOT NULL,
    swept_once boolean NOT NULL,
    edits_read_at timestamp without time zone,
    green_at timestamp without time zone,
    skips_read_at timestamp without time zone
);


--
-- Name: audiences id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audiences ALTER COLUMN id SET DEFAULT nextval('public.audiences_id_seq'::regclass);


--
-- Name: copies id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.copies ALTER COLUMN id SET DEFAULT nextval('public.copies_id_seq'::regclass);


--
-- Name: feedback id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.feedback ALTER COLUMN id SET DEFAULT nextval('public.feedback_id_seq'::regclass);


--
-- Name: fix_orders id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_orders ALTER COLUMN id SET DEFAULT nextval('public.fix_orders_id_seq'::regclass);


--
-- Name: fix_steps id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_steps ALTER COLUMN id SET DEFAULT nextval('public.fix_steps_id_seq'::regclass);


--
-- Name: incidents id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents ALTER COLUMN id SET DEFAULT nextval('public.incidents_id_seq'::regclass);


--
-- Name: mutes id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mutes ALTER COLUMN id SET DEFAULT nextval('public.mutes_id_seq'::regclass);


--
-- Name: occurrences id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.occurrences ALTER COLUMN id SET DEFAULT nextval('public.occurrences_id_seq'::regclass);


--
-- Name: outbox id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);


--
-- Data for Name: alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alembic_version (version_num) FROM stdin;
0004
\.


--
-- Data for Name: audiences; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audiences (id, incident_id, channel, mode, subject, dag_id, mentions, log_text, inherited, told, in_trouble, held, reminded, quiet_hours, episode) FROM stdin;
1	1	C0ALERTS01	alert	sales	sales	[]	\N	f	t	f	f	f	[]	1
2	2	C0ALERTS01	alert	stock	stock	[]	\N	f	t	t	f	f	[]	1
3	3	C0ALERTS01	alert	ledger	ledger	[]	\N	f	t	f	f	f	[]	1
\.


--
-- Data for Name: copies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.copies (id, deployment, file, digest, text, first_seen, last_seen, commits, last_commit) FROM stdin;
1	default	<versions>	3432f2f0cd0dae615966adda	apache-airflow==3.3.2	2027-01-01 07:38:18.527727	2027-01-01 07:38:18.527727	[]	\N
2	default	dags-folder:payroll.py	bcf6a5673f5b85bb37323ff7	with DAG("payroll", schedule=None):\n    extract >> load >> publish\n	2027-01-01 07:38:13.448447	2027-01-01 07:38:18.553926	[]	\N
3	default	dags-folder:sales.py	cc4b42ed4670a386d05a1084	with DAG("sales", schedule=None):\n    extract >> load >> publish\n	2027-01-01 07:38:13.448481	2027-01-01 07:38:18.602563	[]	\N
4	default	dags-folder:stock.py	fd1809b163e123c21fa74584	with DAG("stock", schedule=None):\n    extract >> load >> publish\n	2027-01-01 07:38:17.601961	2027-01-01 07:38:22.594836	[]	\N
5	default	dags-folder:ledger.py	d61ad85a2c0645599e53b2d4	with DAG("ledger", schedule=None):\n    extract >> load >> publish\n	2027-01-01 07:38:25.227151	2027-01-01 07:38:30.220861	[]	\N
\.


--
-- Data for Name: failures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.failures (deployment, key, dag_id, run_id, failed, happened_at, inherited) FROM stdin;
\.


--
-- Data for Name: feedback; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.feedback (id, incident_id, deployment, author, created_at, right_cause, note, finding, evidence) FROM stdin;
\.


--
-- Data for Name: fix_orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.fix_orders (id, token, deployment, fix, dag_id, what, preview, scope, state, remark, memory, place, asked_by, asked_at, confirmed_by, confirmed_at, ended_at) FROM stdin;
1	k4nsftiUQMGFnDb9qepHuoAQUaZSKtPFuEz1atiK95I	default	{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load"}	sales	{"spans": [{"kind": "code", "value": "load"}, {"kind": "plain", "value": " in "}, {"kind": "code", "value": "sales"}]}	Retry load in sales\nRun monday\nWhat will change\n- load will be cleared and run again.\n- Then publish, downstream, will run.\n- The code is the DAG's file as it is now.\nRisks\n- load will probably fail again, unless its cause (code-error) has been fixed.	\N	worked	{"spans": [{"kind": "plain", "value": "The run is green."}]}	{"inputs": [], "commit": null}	{"channel": "C0ALERTS01", "thread": "1798789098.768076"}	U0ONCALL01	2027-01-01 07:38:18.777873	U0ONCALL01	2027-01-01 07:38:18.8936	2027-01-01 07:38:22.396477
2	jWzCJzfsELvQ0TqSey6DggmRYjx3qZQzufMC478cIB4	default	{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load"}	stock	{"spans": [{"kind": "code", "value": "stock"}]}		\N	refused	{"spans": [{"kind": "plain", "value": "You are not allowed to apply the retry fix. Ask "}, {"kind": "person", "value": "S0OPERATOR"}, {"kind": "plain", "value": "."}]}	{}	{"channel": "C0ALERTS01", "thread": "1798789103.924837"}	U0ANALYST1	2027-01-01 07:38:28.552706	\N	\N	2027-01-01 07:38:28.552706
3	q804gjmLg4lpbRuKKUEj9WEvHSG_JH30swUEEXKGi0Q	default	{"remedy": "pause", "dag_id": "payroll", "arguments": {"reason": "waiting for the bank"}}	payroll	{"spans": [{"kind": "code", "value": "payroll"}]}	Pause payroll\nWhat will change\n- No new runs or tasks will start. Tasks that are running will finish.\nRisks\n- Whatever waits for this DAG's data waits too.	\N	worked	{"spans": [{"kind": "plain", "value": "It is paused: \\u201cwaiting for the bank\\u201d. I will remind you in 4 hours."}]}	{"inputs": ["reason", "remind"], "commit": null}	{"channel": "C0ALERTS01"}	U0ONCALL01	2027-01-01 07:38:28.609805	U0ONCALL01	2027-01-01 07:38:28.764673	2027-01-01 07:38:28.911553
\.


--
-- Data for Name: fix_pauses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.fix_pauses (deployment, dag_id, by, since, reason, place, remind_at) FROM stdin;
default	payroll	U0ONCALL01	2027-01-01 07:38:28.921215	waiting for the bank	{"channel": "C0ALERTS01"}	2027-01-01 11:38:28.921215
\.


--
-- Data for Name: fix_steps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.fix_steps (id, order_id, deployment, fix, dag_id, run_id, logical_date, target, previewed_turn, turn, basis, before, state, remark, noted, sent_at, ended_at) FROM stdin;
1	1	default	{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load"}	sales	monday	\N	default/run/sales/monday	0	0	{"load": ["failed", 1, 0]}	{"clear": {"dag_id": "sales", "run_id": "monday", "tasks": [{"task_id": "load", "map_index": -1}], "only_failed": true, "downstream": true, "latest_version": null}, "commit": null, "cleared": ["load", "publish"], "main": ["load"], "witness": ["load", -1, "failed", 1, 0], "run_ended": "2027-01-01T07:38:18.388600+00:00", "attempts": 0}	worked	{"spans": [{"kind": "plain", "value": "The run is green."}]}	t	2027-01-01 07:38:18.901336	2027-01-01 07:38:22.371411
2	3	default	{"remedy": "pause", "dag_id": "payroll", "arguments": {"reason": "waiting for the bank", "remind": "4h"}}	payroll	\N	\N	default/pause/payroll	0	0	{}	{"attempts": 0}	worked	{"spans": [{"kind": "plain", "value": "It is paused: \\u201cwaiting for the bank\\u201d. I will remind you in 4 hours."}]}	t	2027-01-01 07:38:28.781905	2027-01-01 07:38:28.872168
\.


--
-- Data for Name: incidents; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.incidents (id, deployment, cause, kind_key, is_burst, evidence, opened_at, grew_at, closed_at, episode, acknowledged_by, snoozed_by, snoozed_until) FROM stdin;
2	default	code-error	f6a73cd395276385b7cc73b2	f	{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "stock", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:38:22.594836Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "stock"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "stock"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "stock", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:38:22.488082Z"}, "answer": {"text": "::group::Log message source details\\n::endgroup::\\n[2027-01-01T07:38:22.488082Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/stock.py\\n[2027-01-01T07:38:22.488082Z] {task} ERROR - Task failed with exception\\nTraceback (most recent call last):\\n  File \\"/opt/airflow/dags/stock.py\\", line 12, in load\\nKeyError: 'sku'\\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "stock", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "stock", "limit": 25}, "answer": {"items": [{"dag_id": "stock", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:22.488036Z", "interval_start": "2027-01-01T07:37:22.488036Z", "interval_end": "2027-01-01T07:37:22.488036Z", "run_after": "2027-01-01T07:37:22.488036Z", "queued_at": "2027-01-01T07:37:42.488082Z", "start": "2027-01-01T07:37:42.488082Z", "end": "2027-01-01T07:38:22.488082Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "stock"}, "answer": {"dag_id": "stock", "file": "stock.py", "bundle": "dags-folder", "file_token": "token-of-stock.py", "last_parsed": "2027-01-01T07:38:17.601961Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "stock", "run_id": "monday"}, "answer": {"dag_id": "stock", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:22.488036Z", "interval_start": "2027-01-01T07:37:22.488036Z", "interval_end": "2027-01-01T07:37:22.488036Z", "run_after": "2027-01-01T07:37:22.488036Z", "queued_at": "2027-01-01T07:37:42.488082Z", "start": "2027-01-01T07:37:42.488082Z", "end": "2027-01-01T07:38:22.488082Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "stock", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:42.488082Z"}, "answer": {"items": [{"dag_id": "stock", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:37:22.488036Z", "queued_at": "2027-01-01T07:38:02.488082Z", "start": "2027-01-01T07:38:02.488082Z", "end": "2027-01-01T07:38:22.488082Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "stock", "file_token": "token-of-stock.py"}, "answer": "with DAG(\\"stock\\", schedule=None):\\n    extract >> load >> publish\\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:stock.py"}, "answer": []}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:42.488082Z"}, "answer": {"items": [], "total": 0}}]}	2027-01-01 07:38:22.634699	2027-01-01 07:38:22.653485	\N	1	U0ONCALL01	\N	\N
1	default	code-error	f474ad776ada7ebaccd86543	f	{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "sales", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:38:18.594506Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "sales"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "sales"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "sales", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:38:18.388600Z"}, "answer": {"text": "::group::Log message source details\\n::endgroup::\\n[2027-01-01T07:38:18.388600Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/sales.py\\n[2027-01-01T07:38:18.388600Z] {task} ERROR - Task failed with exception\\nTraceback (most recent call last):\\n  File \\"/opt/airflow/dags/sales.py\\", line 12, in load\\nZeroDivisionError: division by zero\\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "sales", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "sales", "limit": 25}, "answer": {"items": [{"dag_id": "sales", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:18.388558Z", "interval_start": "2027-01-01T07:37:18.388558Z", "interval_end": "2027-01-01T07:37:18.388558Z", "run_after": "2027-01-01T07:37:18.388558Z", "queued_at": "2027-01-01T07:37:38.388600Z", "start": "2027-01-01T07:37:38.388600Z", "end": "2027-01-01T07:38:18.388600Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "sales"}, "answer": {"dag_id": "sales", "file": "sales.py", "bundle": "dags-folder", "file_token": "token-of-sales.py", "last_parsed": "2027-01-01T07:38:13.605678Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "sales", "run_id": "monday"}, "answer": {"dag_id": "sales", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:18.388558Z", "interval_start": "2027-01-01T07:37:18.388558Z", "interval_end": "2027-01-01T07:37:18.388558Z", "run_after": "2027-01-01T07:37:18.388558Z", "queued_at": "2027-01-01T07:37:38.388600Z", "start": "2027-01-01T07:37:38.388600Z", "end": "2027-01-01T07:38:18.388600Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "sales", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:38.388600Z"}, "answer": {"items": [{"dag_id": "sales", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:37:18.388558Z", "queued_at": "2027-01-01T07:37:58.388600Z", "start": "2027-01-01T07:37:58.388600Z", "end": "2027-01-01T07:38:18.388600Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "sales", "file_token": "token-of-sales.py"}, "answer": "with DAG(\\"sales\\", schedule=None):\\n    extract >> load >> publish\\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:sales.py"}, "answer": []}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:38.388600Z"}, "answer": {"items": [], "total": 0}}]}	2027-01-01 07:38:18.653418	2027-01-01 07:38:18.685465	2027-01-01 07:38:20.066942	1	\N	\N	\N
3	default	disk-full	4d07be861727e76021e8d0e3	f	{"format": "dagmedic-recording", "version": 1, "question": {"dag_id": "ledger", "run_id": "monday", "task_id": "load"}, "now": "2027-01-01T07:38:30.220861Z", "limits": {}, "settings": {}, "answers": [{"query": "GetServer", "arguments": {}, "answer": {"version": "3.3.2", "major": 3, "capabilities": {"dependencies": true, "heartbeat_events": true, "dag_versions": true, "backfills": true, "reparse": true, "clear_map_index": true, "clear_running_task": true, "clear_on_latest": true, "required_actions": true, "trigger_data_interval": true}}}, {"query": "GetDetails", "arguments": {"dag_id": "ledger"}, "answer": {"start_date": "2024-01-01T00:00:00Z", "version": 1}}, {"query": "ListTasks", "arguments": {"dag_id": "ledger"}, "answer": [{"task_id": "extract", "operator": "PythonOperator", "downstream": ["load"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "load", "operator": "PythonOperator", "downstream": ["publish"], "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}, {"task_id": "publish", "operator": "PythonOperator", "start_date": "2024-01-01T00:00:00Z", "retry_delay": "PT5M"}]}, {"query": "GetLog", "arguments": {"dag_id": "ledger", "run_id": "monday", "task_id": "load", "ended": "2027-01-01T07:38:30.140976Z"}, "answer": {"text": "::group::Log message source details\\n::endgroup::\\n[2027-01-01T07:38:30.140976Z] {task} INFO - Filling up the DagBag from /opt/airflow/dags/ledger.py\\n[2027-01-01T07:38:30.140976Z] {task} ERROR - Task failed with exception\\nTraceback (most recent call last):\\n  File \\"/opt/airflow/dags/ledger.py\\", line 12, in load\\nOSError: [Errno 28] No space left on device\\n", "complete": true}}, {"query": "ListEvents", "arguments": {"dag_id": "ledger", "run_id": "monday", "names": ["heartbeat timeout", "state mismatch", "stuck in queued tries exceeded", "patch_task_instance", "patch_dag_run"]}, "answer": {"items": [], "total": 0}}, {"query": "ListRuns", "arguments": {"dag_id": "ledger", "limit": 25}, "answer": {"items": [{"dag_id": "ledger", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:30.140930Z", "interval_start": "2027-01-01T07:37:30.140930Z", "interval_end": "2027-01-01T07:37:30.140930Z", "run_after": "2027-01-01T07:37:30.140930Z", "queued_at": "2027-01-01T07:37:50.140976Z", "start": "2027-01-01T07:37:50.140976Z", "end": "2027-01-01T07:38:30.140976Z", "version": 1}], "total": 1}}, {"query": "GetDag", "arguments": {"dag_id": "ledger"}, "answer": {"dag_id": "ledger", "file": "ledger.py", "bundle": "dags-folder", "file_token": "token-of-ledger.py", "last_parsed": "2027-01-01T07:38:25.227151Z", "parse_duration": "PT0.2S", "schedule": {"kind": "none"}, "max_active_runs": 16, "max_active_tasks": 16, "owners": ["airflow"]}}, {"query": "GetRun", "arguments": {"dag_id": "ledger", "run_id": "monday"}, "answer": {"dag_id": "ledger", "run_id": "monday", "state": "failed", "run_type": "manual", "logical_date": "2027-01-01T07:37:30.140930Z", "interval_start": "2027-01-01T07:37:30.140930Z", "interval_end": "2027-01-01T07:37:30.140930Z", "run_after": "2027-01-01T07:37:30.140930Z", "queued_at": "2027-01-01T07:37:50.140976Z", "start": "2027-01-01T07:37:50.140976Z", "end": "2027-01-01T07:38:30.140976Z", "version": 1}}, {"query": "ListTaskInstances", "arguments": {"dag_id": "ledger", "task_id": "load", "states": ["success", "failed"], "started_since": "2027-01-01T07:37:50.140976Z"}, "answer": {"items": [{"dag_id": "ledger", "run_id": "monday", "task_id": "load", "state": "failed", "try_number": 1, "operator": "PythonOperator", "queue": "default", "hostname": "worker-1", "logical_date": "2027-01-01T07:37:30.140930Z", "queued_at": "2027-01-01T07:38:10.140976Z", "start": "2027-01-01T07:38:10.140976Z", "end": "2027-01-01T07:38:30.140976Z", "version": 1}], "total": 1}}, {"query": "GetPresentSource", "arguments": {"dag_id": "ledger", "file_token": "token-of-ledger.py"}, "answer": "with DAG(\\"ledger\\", schedule=None):\\n    extract >> load >> publish\\n"}, {"query": "ListCopies", "arguments": {"file": "dags-folder:ledger.py"}, "answer": []}, {"query": "ListEdits", "arguments": {"since": "2027-01-01T07:37:50.140976Z"}, "answer": {"items": [], "total": 0}}]}	2027-01-01 07:38:30.259183	2027-01-01 07:38:30.315355	2027-01-01 07:38:31.505548	1	\N	\N	\N
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (kind, key, payload, created_at, due_at, asked_again_for, failures, lease, leased_until, timed_at) FROM stdin;
digest	09:00:00 UTC	{}	2027-01-01 07:38:18.349184	2027-01-01 09:00:00	\N	0	\N	\N	2027-01-01 07:38:18.349184
prune	all	{}	2027-01-01 07:38:18.350281	2027-01-01 13:38:18.544325	\N	0	\N	\N	2027-01-01 07:38:18.544342
sweep	default	{}	2027-01-01 07:38:18.34343	2027-01-01 07:39:18.436914	\N	0	\N	\N	2027-01-01 07:38:18.6369
incident-reminder	1	{}	2027-01-01 07:38:18.707577	2027-01-01 08:08:18.70756	2027-01-01 08:08:18.710177	0	\N	\N	2027-01-01 07:38:18.707577
recheck:default	stock	{}	2027-01-01 07:38:22.650188	2027-01-01 07:43:22.634699	\N	0	\N	\N	2027-01-01 07:38:22.650188
incident-reminder	2	{}	2027-01-01 07:38:22.668854	2027-01-01 08:08:22.668837	2027-01-01 08:08:22.671079	0	\N	\N	2027-01-01 07:38:22.668854
fix-unseen	q804gjmLg4lpbRuKKUEj9WEvHSG_JH30swUEEXKGi0Q	{}	2027-01-01 07:38:28.801762	2027-01-01 07:38:38.801756	\N	0	\N	\N	2027-01-01 07:38:28.801762
recheck:default	ledger	{}	2027-01-01 07:38:30.312296	2027-01-01 07:43:30.259183	\N	0	\N	\N	2027-01-01 07:38:30.312296
paused-dag:default	{"deployment": "default", "dag_id": "payroll"}	{}	2027-01-01 07:38:28.924866	2027-01-01 07:43:28.921215	\N	0	\N	\N	2027-01-01 07:38:28.924866
mute-end	tmp_* 2027-01-31 07:38:29.934959+00:00	{"deployment": null, "pattern": "tmp_*"}	2027-01-01 07:38:29.949327	2027-01-31 07:38:29.934959	\N	0	\N	\N	2027-01-01 07:38:29.949327
incident-reminder	3	{}	2027-01-01 07:38:30.331373	2027-01-01 08:08:30.331356	2027-01-01 08:08:30.333922	0	\N	\N	2027-01-01 07:38:30.331373
look	default	{}	2027-01-01 07:38:18.347992	2027-01-01 07:38:34.881579	\N	0	\N	\N	2027-01-01 07:38:33.917547
deliver	C0ALERTS01	{}	2027-01-01 07:38:18.697784	2027-01-01 07:38:34.97184	\N	0	\N	\N	2027-01-01 07:38:33.971871
poll	default	{}	2027-01-01 07:38:18.346662	2027-01-01 07:38:34.881768	\N	0	\N	\N	2027-01-01 07:38:34.063663
\.


--
-- Data for Name: mutes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mutes (id, deployment, pattern, cause, until, author, reason, created_at) FROM stdin;
1	\N	tmp_*	\N	2027-01-31 07:38:29.934959	U0ONCALL01	scratch work	2027-01-01 07:38:29.941274
\.


--
-- Data for Name: occurrences; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.occurrences (id, deployment, key, incident_id, kind, scope, subject, dag_id, run_id, task_id, map_index, try_number, operator, cause, severity, finding, not_checked, basis, own_key, run_key, shared_key, inherited, owes_a_run, state, happened_at, filed_at, ending, ended_at, ended_by, waived_by, change_key, from_older_release, note) FROM stdin;
1	default	task\nsales\nmonday\nload\n-1\n1	1	failure	\N	sales	sales	monday	load	-1	1	PythonOperator	code-error	warning	{"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:18.388600+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run's input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run's input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:18.388600Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}	[]	read	ca165e3a45b283f527bad0d9	10c271f7e5a93d26af7f100c	275d63e0f650520f8ec61833	f	t	done	2027-01-01 07:38:18.3886	2027-01-01 07:38:18.653418	rerun	2027-01-01 07:38:20.052413	\N	\N	\N	f	\N
2	default	task\nstock\nmonday\nload\n-1\n1	2	failure	\N	stock	stock	monday	load	-1	1	PythonOperator	code-error	warning	{"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: 'sku'", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "'sku'", "error": "KeyError: 'sku'", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:22.488082Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}	[]	read	842d4df43ea4c4cf1fd6c92f	6c74a1311b7c69b7e4934ea8	b4d5a532da4d716f46914258	f	t	open	2027-01-01 07:38:22.488082	2027-01-01 07:38:22.634699	\N	\N	\N	\N	\N	f	\N
3	default	task\nledger\nmonday\nload\n-1\n1	3	failure	\N	ledger	ledger	monday	load	-1	1	PythonOperator	disk-full	critical	{"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:30.140976+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:30.140976Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}	[]	read	5c315e3173da0565130e3af2	9e8b8d4861afa84184538928	5861b390cd82db01ff9d456d	f	t	owed	2027-01-01 07:38:30.140976	2027-01-01 07:38:30.259183	resolved	2027-01-01 07:38:31.482769	U0ONCALL01	\N	\N	f	Emptied the scratch folder
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.outbox (id, kind, key, channel, thread, parent_id, content, revision, changed_at, pending_since, delivery_id, attempted_at, posted_channel, message_id, refusal, thread_refusal, failures, retry_at) FROM stdin;
7	message	incident/1/closed/1	C0ALERTS01	\N	1	{"headline": {"spans": [{"kind": "plain", "value": "\\ud83d\\udfe2 ", "url": ""}, {"kind": "bold", "value": "sales:", "url": ""}, {"kind": "plain", "value": " recovered", "url": ""}], "detailed": []}, "blocks": [], "broadcast": false}	1	2027-01-01 07:38:20.089358	\N	c56ab1164a1140ba892f9c66ef0f9a01	2027-01-01 07:38:25.405326	C0ALERTS01	1798789105.421684	\N	\N	0	\N
2	fix	k4nsftiUQMGFnDb9qepHuoAQUaZSKtPFuEz1atiK95I	C0ALERTS01	1798789098.768076	\N	null	6	2027-01-01 07:38:22.399413	\N	5166f63cf6f14c3083bfcaa645d71b18	2027-01-01 07:38:19.905359	C0ALERTS01	1798789099.920293	\N	\N	0	\N
11	incident	2/C0ALERTS01	C0ALERTS01	\N	\N	null	2	2027-01-01 07:38:24.006581	\N	93e277cf732040d39bb4ed5a6e5407e8	2027-01-01 07:38:23.917336	C0ALERTS01	1798789103.924837	\N	\N	0	\N
1	incident	1/C0ALERTS01	C0ALERTS01	\N	\N	null	2	2027-01-01 07:38:20.072582	\N	7ced44fb874c4e199f65f97ef3c76e39	2027-01-01 07:38:18.763594	C0ALERTS01	1798789098.768076	\N	\N	0	\N
10	message	fix/k4nsftiUQMGFnDb9qepHuoAQUaZSKtPFuEz1atiK95I/2027-01-01T07:38:22.405248+00:00	C0ALERTS01	1798789098.768076	\N	{"headline": {"spans": [{"kind": "plain", "value": "\\u2705 ", "url": ""}, {"kind": "bold", "value": "It worked.", "url": ""}, {"kind": "plain", "value": " The run is green.", "url": ""}], "detailed": []}, "blocks": [{"text": {"spans": [{"kind": "plain", "value": "Fix: retry ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " in ", "url": ""}, {"kind": "code", "value": "sales", "url": ""}, {"kind": "plain", "value": " (asked for by ", "url": ""}, {"kind": "person", "value": "U0ONCALL01", "url": ""}, {"kind": "plain", "value": ")", "url": ""}], "detailed": []}, "kind": "note"}], "broadcast": false}	1	2027-01-01 07:38:22.409431	\N	27df77aa0e19445e905745d6758f1fef	2027-01-01 07:38:22.466639	C0ALERTS01	1798789102.483045	\N	\N	0	\N
13	fix	q804gjmLg4lpbRuKKUEj9WEvHSG_JH30swUEEXKGi0Q	C0ALERTS01	\N	\N	null	5	2027-01-01 07:38:28.914629	\N	32cc4461ee6b4d22a23c0a2345fb0f77	2027-01-01 07:38:29.921382	C0ALERTS01	1798789109.931803	\N	\N	0	\N
18	incident	3/C0ALERTS01	C0ALERTS01	\N	\N	null	2	2027-01-01 07:38:31.508886	\N	3cf5e528efef4f77af2c365b2aaae4af	2027-01-01 07:38:31.403766	C0ALERTS01	1798789111.409248	\N	\N	0	\N
20	message	incident/3/closed/1	C0ALERTS01	\N	18	{"headline": {"spans": [{"kind": "plain", "value": "\\u26aa ", "url": ""}, {"kind": "bold", "value": "ledger:", "url": ""}, {"kind": "plain", "value": " resolved by ", "url": ""}, {"kind": "person", "value": "U0ONCALL01", "url": ""}, {"kind": "plain", "value": ", 1 run still owed", "url": ""}], "detailed": []}, "blocks": [], "broadcast": false}	1	2027-01-01 07:38:31.540867	\N	c9ea5790275e40cb878545681df06113	2027-01-01 07:38:33.918629	C0ALERTS01	1798789113.941282	\N	\N	0	\N
\.


--
-- Data for Name: pages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pages (incident_id, webhook, event) FROM stdin;
\.


--
-- Data for Name: profiles; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.profiles (deployment, dag_id, file, tags, owners, read_at, was_parsed, due_at, ran_at) FROM stdin;
default	payroll	payroll.py	[]	["airflow"]	2027-01-01 07:38:18.480628	t	\N	2027-01-01 07:38:18.007043
default	sales	sales.py	[]	["airflow"]	2027-01-01 07:38:18.480637	t	\N	2027-01-01 07:38:19.417981
default	stock	stock.py	[]	["airflow"]	2027-01-01 07:38:22.628278	\N	\N	2027-01-01 07:38:22.488082
default	ledger	ledger.py	[]	["airflow"]	2027-01-01 07:38:30.252662	\N	\N	2027-01-01 07:38:30.140976
\.


--
-- Data for Name: shelf; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shelf (id, content, stored_at) FROM stdin;
b0376903d72869bab00daad9	{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:18.388600+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run's input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run's input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:18.388600Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}}	2027-01-01 07:38:18.760688
33c9f1523453950cf3e80073	{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "sales", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code met a value that it does not expect: ", "url": ""}, {"kind": "quoted", "value": "ZeroDivisionError: division by zero", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:18.388600+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/sales.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Guard the division against zero, and check whether this run's input was empty.", "url": ""}], "detailed": [{"kind": "plain", "value": "Guard the division at ", "url": ""}, {"kind": "quoted", "value": "sales.py:12", "url": ""}, {"kind": "plain", "value": " against zero, and check whether this run's input was empty.", "url": ""}]}, "excerpt": "ZeroDivisionError: division by zero", "exception_type": "ZeroDivisionError", "thing": null, "chain": [], "root": null, "fixes": [], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"exception": "ZeroDivisionError", "reason": "division by zero", "error": "ZeroDivisionError: division by zero", "file": "/opt/airflow/dags/sales.py", "line": "12", "function": "load", "location": "sales.py:12", "call": "sales.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:18.388600Z", "alertable": true, "log_pending": false, "named_dags": ["sales"]}}	2027-01-01 07:38:21.414184
0630a4d262be5c51965ea2ca	{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: 'sku'", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "'sku'", "error": "KeyError: 'sku'", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:22.488082Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}	2027-01-01 07:38:28.505606
259f4730c97768443779b43a	{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}]}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": [{"kind": "plain", "value": "Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}]}, "excerpt": "KeyError: 'sku'", "exception_type": "KeyError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {"variable": "sku", "exception": "KeyError", "reason": "'sku'", "error": "KeyError: 'sku'", "file": "/opt/airflow/dags/stock.py", "line": "12", "function": "load", "location": "stock.py:12", "call": "stock.py:12", "symbol": "sku", "origin": "dag"}, "since": "2027-01-01T07:38:22.488082Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}	2027-01-01 07:38:30.112744
0600bb3c544bb0213b6ca2b2	{"deployment": "default", "finding": {"cause": "code-error", "subject": {"kind": "task", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "futile", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": []}, "excerpt": "", "exception_type": null, "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "stock", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "code"}, "found": {}, "since": "2027-01-01T07:38:22.488082Z", "alertable": true, "log_pending": false, "named_dags": ["stock"]}}	2027-01-01 07:38:30.11801
5ffe7fbc1e7dfb231d211de6	{"message": {"headline": {"spans": [{"kind": "plain", "value": "\\ud83d\\udfe0 ", "url": ""}, {"kind": "bold", "value": "stock: ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for the key ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " that its data does not have (KeyError)", "url": ""}], "detailed": []}, "blocks": [{"lines": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/stock.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "numbered": false, "first": 1, "kind": "bullets"}, {"content": "KeyError: 'sku'", "kind": "preformatted"}, {"text": {"spans": [{"kind": "bold", "value": "A retry alone will not help.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"text": {"spans": [{"kind": "bold", "value": "Next:", "url": ""}, {"kind": "plain", "value": " Log the data that ", "url": ""}, {"kind": "quoted", "value": "stock.py:12", "url": ""}, {"kind": "plain", "value": " reads, and correct ", "url": ""}, {"kind": "quoted", "value": "sku", "url": ""}, {"kind": "plain", "value": " to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"buttons": [{"label": "Retry\\u2026", "action": "fix:retry", "value": "{\\"deployment\\":\\"default\\",\\"fix\\":{\\"remedy\\":\\"retry\\",\\"dag_id\\":\\"stock\\",\\"run_id\\":\\"monday\\",\\"task_id\\":\\"load\\"}}", "url": "", "style": null}, {"label": "Runbook", "action": "runbook", "value": "259f4730c97768443779b43a", "url": "", "style": null}, {"label": "Open in Airflow", "action": "link", "value": "", "url": "http://127.0.0.1:39351/dags/stock/runs/monday/tasks/load?try_number=1", "style": null}], "more": [], "kind": "buttons"}], "broadcast": false}, "for_outsiders": {"headline": {"spans": [{"kind": "plain", "value": "\\ud83d\\udfe0 ", "url": ""}, {"kind": "bold", "value": "stock: ", "url": ""}, {"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: the task's code asks for a key that its data does not have (KeyError)", "url": ""}], "detailed": []}, "blocks": [{"lines": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:22.488082+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Waiting downstream: task ", "url": ""}, {"kind": "code", "value": "publish", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "numbered": false, "first": 1, "kind": "bullets"}, {"text": {"spans": [{"kind": "bold", "value": "A retry alone will not help.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"text": {"spans": [{"kind": "bold", "value": "Next:", "url": ""}, {"kind": "plain", "value": " Log the data that the task reads, and correct the key to match, or use ", "url": ""}, {"kind": "code", "value": ".get()", "url": ""}, {"kind": "plain", "value": " if it is optional. If it is an API's answer, check the status first.", "url": ""}], "detailed": []}, "kind": "paragraph"}, {"buttons": [{"label": "Retry\\u2026", "action": "fix:retry", "value": "{\\"deployment\\":\\"default\\",\\"fix\\":{\\"remedy\\":\\"retry\\",\\"dag_id\\":\\"stock\\",\\"run_id\\":\\"monday\\",\\"task_id\\":\\"load\\"}}", "url": "", "style": null}, {"label": "Runbook", "action": "runbook", "value": "0600bb3c544bb0213b6ca2b2", "url": "", "style": null}, {"label": "Open in Airflow", "action": "link", "value": "", "url": "http://127.0.0.1:39351/dags/stock/runs/monday/tasks/load?try_number=1", "style": null}], "more": [], "kind": "buttons"}], "broadcast": false}, "timeline": null, "dags": [["default", "stock"]], "diagnosis": null, "nonce": "0c36e53497884dd5a48783f13e034706", "asked_about": "stock"}	2027-01-01 07:38:30.132932
19fd1a79a4077af141ea744f	{"deployment": "default", "finding": {"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:30.140976+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [{"remedy": "retry", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": null, "arguments": {}}], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:30.140976Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}}	2027-01-01 07:38:31.400236
ff2f97cb87439bcf5887bdae	{"deployment": "default", "finding": {"cause": "disk-full", "subject": {"kind": "task", "dag_id": "ledger", "run_id": "monday", "task_id": "load", "map_index": -1, "try_number": 1, "name": null}, "confidence": "high", "retry": "unclear", "summary": {"spans": [{"kind": "code", "value": "load", "url": ""}, {"kind": "plain", "value": " failed: a disk that the task writes to is full", "url": ""}], "detailed": []}, "evidence": [{"spans": [{"kind": "plain", "value": "It failed at ", "url": ""}, {"kind": "time", "value": "2027-01-01T07:38:30.140976+00:00", "url": ""}, {"kind": "plain", "value": " after 20 s, in run ", "url": ""}, {"kind": "code", "value": "monday", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}, {"spans": [{"kind": "plain", "value": "Your code was at ", "url": ""}, {"kind": "quoted", "value": "/opt/airflow/dags/ledger.py", "url": ""}, {"kind": "plain", "value": ", line 12, in ", "url": ""}, {"kind": "quoted", "value": "load", "url": ""}, {"kind": "plain", "value": ".", "url": ""}], "detailed": []}], "retry_reason": {"spans": [{"kind": "plain", "value": "It helps once there is space again.", "url": ""}], "detailed": []}, "next_step": {"spans": [{"kind": "plain", "value": "Free space on that disk, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}], "detailed": [{"kind": "plain", "value": "Free space on the disk that ", "url": ""}, {"kind": "quoted", "value": "ledger.py:12", "url": ""}, {"kind": "plain", "value": " writes to, or enlarge it; ", "url": ""}, {"kind": "code", "value": "df -h", "url": ""}, {"kind": "plain", "value": " and ", "url": ""}, {"kind": "code", "value": "df -i", "url": ""}, {"kind": "plain", "value": " there show what ran out. Remove any half-written output, then retry.", "url": ""}]}, "excerpt": "OSError: [Errno 28] No space left on device", "exception_type": "OSError", "thing": null, "chain": [], "root": null, "fixes": [], "change": null, "changes": [], "changes_note": {"spans": [], "detailed": []}, "same_error_key": null, "timeline": [], "links": {}, "facts": {"branch": "files"}, "found": {"exception": "OSError", "reason": "No space left on device", "error": "OSError: No space left on device", "file": "/opt/airflow/dags/ledger.py", "line": "12", "function": "load", "location": "ledger.py:12", "call": "ledger.py:12", "origin": "dag"}, "since": "2027-01-01T07:38:30.140976Z", "alertable": true, "log_pending": false, "named_dags": ["ledger"]}}	2027-01-01 07:38:32.671563
\.


--
-- Data for Name: suspects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.suspects (deployment, scope, reason, dag_id, detail, inherited, wanted, not_before, looks, looked_at) FROM stdin;
default	empty\nsales\nmonday	empty	sales	2027-01-01 07:38:19.417981+00:00	f	f	\N	1	2027-01-01 07:38:21.41232
\.


--
-- Data for Name: watches; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.watches (deployment, started_at, cursor, polled_at, failing_since, sweep_offset, swept_once, edits_read_at, green_at, skips_read_at) FROM stdin;
default	2027-01-01 07:38:18.340936	2027-01-01 07:38:33.922082	2027-01-01 07:38:34.030765	\N	0	t	\N	2027-01-01 07:38:19.417981	\N
\.


--
-- Name: audiences_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.audiences_id_seq', 3, true);


--
-- Name: copies_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.copies_id_seq', 5, true);


--
-- Name: feedback_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.feedback_id_seq', 1, false);


--
-- Name: fix_orders_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.fix_orders_id_seq', 3, true);


--
-- Name: fix_steps_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.fix_steps_id_seq', 2, true);


--
-- Name: incidents_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.incidents_id_seq', 3, true);


--
-- Name: mutes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.mutes_id_seq', 1, true);


--
-- Name: occurrences_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.occurrences_id_seq', 3, true);


--
-- Name: outbox_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.outbox_id_seq', 20, true);


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: audiences audiences_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audiences
    ADD CONSTRAINT audiences_pkey PRIMARY KEY (id);


--
-- Name: copies copies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.copies
    ADD CONSTRAINT copies_pkey PRIMARY KEY (id);


--
-- Name: failures failures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.failures
    ADD CONSTRAINT failures_pkey PRIMARY KEY (deployment, key);


--
-- Name: feedback feedback_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.feedback
    ADD CONSTRAINT feedback_pkey PRIMARY KEY (id);


--
-- Name: fix_orders fix_orders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_orders
    ADD CONSTRAINT fix_orders_pkey PRIMARY KEY (id);


--
-- Name: fix_pauses fix_pauses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_pauses
    ADD CONSTRAINT fix_pauses_pkey PRIMARY KEY (deployment, dag_id);


--
-- Name: fix_steps fix_steps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_steps
    ADD CONSTRAINT fix_steps_pkey PRIMARY KEY (id);


--
-- Name: incidents incidents_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT incidents_pkey PRIMARY KEY (id);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (kind, key);


--
-- Name: mutes mutes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mutes
    ADD CONSTRAINT mutes_pkey PRIMARY KEY (id);


--
-- Name: occurrences occurrences_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT occurrences_pkey PRIMARY KEY (id);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);


--
-- Name: pages pages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pages
    ADD CONSTRAINT pages_pkey PRIMARY KEY (incident_id, webhook);


--
-- Name: profiles profiles_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.profiles
    ADD CONSTRAINT profiles_pkey PRIMARY KEY (deployment, dag_id);


--
-- Name: shelf shelf_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shelf
    ADD CONSTRAINT shelf_pkey PRIMARY KEY (id);


--
-- Name: suspects suspects_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.suspects
    ADD CONSTRAINT suspects_pkey PRIMARY KEY (deployment, scope);


--
-- Name: audiences uq_audiences_incident_id; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audiences
    ADD CONSTRAINT uq_audiences_incident_id UNIQUE (incident_id, channel, mode, subject);


--
-- Name: feedback uq_feedback_incident_id; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.feedback
    ADD CONSTRAINT uq_feedback_incident_id UNIQUE (incident_id, author);


--
-- Name: fix_orders uq_fix_orders_token; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_orders
    ADD CONSTRAINT uq_fix_orders_token UNIQUE (token);


--
-- Name: fix_steps uq_fix_steps_target; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_steps
    ADD CONSTRAINT uq_fix_steps_target UNIQUE (target, turn);


--
-- Name: occurrences uq_occurrences_deployment; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT uq_occurrences_deployment UNIQUE (deployment, key);


--
-- Name: outbox uq_outbox_kind; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT uq_outbox_kind UNIQUE (kind, key, channel);


--
-- Name: watches watches_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.watches
    ADD CONSTRAINT watches_pkey PRIMARY KEY (deployment);


--
-- Name: ix_copies_file; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_copies_file ON public.copies USING btree (deployment, file);


--
-- Name: ix_fix_orders_asked_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_fix_orders_asked_at ON public.fix_orders USING btree (asked_at);


--
-- Name: ix_fix_orders_dag_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_fix_orders_dag_id ON public.fix_orders USING btree (dag_id);


--
-- Name: ix_fix_orders_scope; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_fix_orders_scope ON public.fix_orders USING btree (scope);


--
-- Name: ix_fix_steps_dag_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_fix_steps_dag_id ON public.fix_steps USING btree (dag_id);


--
-- Name: ix_fix_steps_order_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_fix_steps_order_id ON public.fix_steps USING btree (order_id);


--
-- Name: ix_incidents_closed_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_closed_at ON public.incidents USING btree (closed_at);


--
-- Name: ix_incidents_opened_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_opened_at ON public.incidents USING btree (opened_at);


--
-- Name: ix_jobs_due_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_jobs_due_at ON public.jobs USING btree (due_at);


--
-- Name: ix_jobs_leased_until; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_jobs_leased_until ON public.jobs USING btree (leased_until);


--
-- Name: ix_jobs_timed_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_jobs_timed_at ON public.jobs USING btree (timed_at);


--
-- Name: ix_occurrences_change_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_change_key ON public.occurrences USING btree (change_key);


--
-- Name: ix_occurrences_dag_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_dag_id ON public.occurrences USING btree (dag_id);


--
-- Name: ix_occurrences_filed_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_filed_at ON public.occurrences USING btree (filed_at);


--
-- Name: ix_occurrences_incident_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_incident_id ON public.occurrences USING btree (incident_id);


--
-- Name: ix_occurrences_own_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_own_key ON public.occurrences USING btree (own_key);


--
-- Name: ix_occurrences_run_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_run_key ON public.occurrences USING btree (run_key);


--
-- Name: ix_occurrences_scope; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_scope ON public.occurrences USING btree (scope);


--
-- Name: ix_occurrences_shared_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_shared_key ON public.occurrences USING btree (shared_key);


--
-- Name: ix_occurrences_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_occurrences_state ON public.occurrences USING btree (state);


--
-- Name: ix_outbox_parent_id; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_outbox_parent_id ON public.outbox USING btree (parent_id);


--
-- Name: ix_outbox_pending_since; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_outbox_pending_since ON public.outbox USING btree (pending_since);


--
-- Name: ix_shelf_stored_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_shelf_stored_at ON public.shelf USING btree (stored_at);


--
-- Name: audiences fk_audiences_incident_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audiences
    ADD CONSTRAINT fk_audiences_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: fix_steps fk_fix_steps_order_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fix_steps
    ADD CONSTRAINT fk_fix_steps_order_id FOREIGN KEY (order_id) REFERENCES public.fix_orders(id) ON DELETE CASCADE;


--
-- Name: occurrences fk_occurrences_incident_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT fk_occurrences_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: pages fk_pages_incident_id; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pages
    ADD CONSTRAINT fk_pages_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict s6nWGbcO4SznXss5bOAL2Pg2IhTvGnlSnZKPGBZzfNhXvyZtaYEcucunlIEG7rO

