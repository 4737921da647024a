"""What is in deploy/, against a real Gateway and a real Kubernetes API server."""

import contextlib
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import killing
import pytest
import support
import yaml
from dask_gateway import BasicAuth, Gateway
from dask_jobqueue.slurm import SLURMJob
from support import cli, contents, events, free_port, listening, started, wait_for

DEPLOY = Path(__file__).parents[1] / "deploy"
ON_PATH = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
GATEWAY = """
load_subconfig({settings!r})
c.DaskGateway.address = "127.0.0.1:0"
c.Proxy.address = c.Proxy.tcp_address = "127.0.0.1:{port}"
c.DaskGateway.backend_class = "dask_gateway_server.backends.local.UnsafeLocalBackend"
c.DaskGateway.authenticator_class = "dask_gateway_server.auth.SimpleAuthenticator"
c.SimpleAuthenticator.password = "test"
c.LocalBackend.clusters_directory = {folder!r}
c.ClusterConfig.worker_cmd += ["--host", "127.0.0.1"]
"""


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("gateway"), free_port()
    settings = GATEWAY.format(settings=str(DEPLOY / "gateway.py"), port=port, folder=str(folder))
    (folder / "config.py").write_text(settings)
    url, environment = f"http://127.0.0.1:{port}", os.environ | ON_PATH
    command = (sys.executable, "-m", "dask_gateway_server", "--config", "config.py")
    with started(*command, cwd=folder, env=environment) as server:
        observer = Gateway(url, auth=BasicAuth("u", "test"))

        def answers():
            with contextlib.suppress(Exception):
                return observer.get_versions()

        wait_for(answers)
        login = {
            "DASK_GATEWAY__AUTH__TYPE": "basic",
            "DASK_GATEWAY__AUTH__KWARGS": "{'username': 'u', 'password': 'test'}",
        }
        yield url, environment | login, observer, server


def is_shut_down(gateway):
    _, _, observer, server = gateway
    wait_for(lambda: len([*filter(support.alive, server.children(recursive=True))]) <= 1, 40)
    return not observer.list_clusters()


def test_a_gateway_cluster_is_created_used_and_shut_down(gateway, night, tmp_path):
    command = killing.command(night[0], tmp_path / "out", "--gateway", gateway[0], "--workers", 2)
    done = cli(*command[3:], env=gateway[1])
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert f"Dashboard: {gateway[0]}/clusters/" in done.stderr
    assert contents(tmp_path / "out") == night[1]
    assert is_shut_down(gateway)


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_a_stopped_run_shuts_its_gateway_cluster_down(gateway, night, tmp_path, moment):
    log = tmp_path / "log"
    command = killing.command(night[0], tmp_path / "out", "--gateway", gateway[0], "--log", log)
    with started(*command, env=gateway[1]) as run:
        wait_for(lambda: gateway[2].list_clusters())
        wait_for(lambda: moment == "starting" or events(log, "committed"))
        run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 1
    assert is_shut_down(gateway)


def test_a_gateway_that_refuses_is_the_runs_failure(gateway, night, tmp_path):
    wrong = {"DASK_GATEWAY__AUTH__KWARGS": "{'username': 'u', 'password': 'hush'}"}
    command = killing.command(night[0], tmp_path / "out", "--gateway", gateway[0])
    done = cli(*command[3:], env=gateway[1] | wrong)
    assert done.returncode == 1
    assert "gave no cluster" in done.stderr
    assert "hush" not in done.stderr


@pytest.fixture(scope="module")
def render(program, tmp_path_factory):
    def rendered(**values):
        file = tmp_path_factory.mktemp("values") / "values.yaml"
        needed = {"image": "phenoscale:1", "inputs": ["s3://in"], "out": "s3://out", "secret": "s3"}
        file.write_text(yaml.safe_dump(needed | values))
        command = [program("helm"), "template", "night", DEPLOY / "chart", "--values", file]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return rendered


@pytest.fixture(scope="module")
def dry_run(program, data, tmp_path_factory):
    """Submits manifests to a real API server that knows the Dask operator's resources."""
    folder = tmp_path_factory.mktemp("kubernetes")
    port, etcd, peer = free_port(), *(f"http://127.0.0.1:{free_port()}" for _ in range(2))
    subprocess.run([program("openssl"), "genrsa", "-out", "sa.key"], cwd=folder, check=True)
    (folder / "tokens.csv").write_text("testtoken,admin,1,system:masters\n")

    def kubectl(*arguments, manifests=None):
        command = [program("kubectl"), f"--server=https://127.0.0.1:{port}", "--token=testtoken"]
        command += ["--certificate-authority=certs/apiserver.crt", "--cache-dir=cache", *arguments]
        return subprocess.run(
            command, input=manifests, cwd=folder, capture_output=True, text=True, check=False,
            env=os.environ | {"KUBECONFIG": os.devnull},
        )  # fmt: skip

    with (
        started(
            program("etcd"), f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}", cwd=folder,
        ),
        started(
            program("kube-apiserver"), f"--etcd-servers={etcd}", f"--secure-port={port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=certs",
            "--endpoint-reconciler-type=none", "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount",
            "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.0.0.0/24",
            cwd=folder,
        ),
    ):  # fmt: skip
        wait_for(lambda: listening(port) and kubectl("get", "--raw=/readyz").stdout == "ok")
        for command in (
            ("apply", "--server-side", "-f", data / "kubernetes"),
            ("wait", "--for=condition=Established", "crd", "--all"),
            ("label", "namespace/default", "pod-security.kubernetes.io/enforce=restricted"),
        ):
            wait_for(lambda command=command: kubectl(*command).returncode == 0, 30)
        yield lambda manifests: kubectl(
            "create", "--dry-run=server", "--validate=strict", "-f", "-", manifests=manifests
        )  # fmt: skip


def pod_specs(manifests):
    found = {document["kind"]: document["spec"] for document in yaml.safe_load_all(manifests)}
    return {
        "driver": found["CronJob"]["jobTemplate"]["spec"]["template"]["spec"],
        **{name: found["DaskCluster"][name]["spec"] for name in ("scheduler", "worker")},
    }


@pytest.mark.parametrize("gpus", [0, 1])
def test_the_chart_passes_a_strict_dry_run(render, dry_run, gpus):
    manifests = render(workers={"gpus": gpus}, env={"AWS_ENDPOINT_URL": "http://minio:9000"})
    done = dry_run(manifests)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("(server dry run)") == 3
    specs = pod_specs(manifests)
    for name, spec in specs.items():  # as the operator would make them, in a restricted namespace
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        assert dry_run(yaml.safe_dump(pod)).stderr == ""
        assert {"cpu", "memory"} <= spec["containers"][0]["resources"]["limits"].keys()
    worker = specs["worker"]["containers"][0]
    assert worker["resources"]["limits"].get("nvidia.com/gpu", "0") == str(gpus)
    assert worker["envFrom"] == [{"secretRef": {"name": "s3"}}]
    assert "unknown field" in dry_run(manifests.replace("replicas:", "replica:")).stderr


def test_the_chart_takes_no_secret_by_value(render):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        render(env={"AWS_SECRET_ACCESS_KEY": "hush"})
    assert "in a Secret" in refusal.value.stderr


def test_the_charts_commands_run_as_local_processes(render, night, tmp_path):
    root, port = night[0], free_port()
    address = f"tcp://127.0.0.1:{port}"
    arguments = ["--masks", str(root / "masks"), "--pattern", "{plant}_{time:%Y-%m-%d}"]
    values = {"inputs": [str(root / "images")], "out": str(tmp_path / "out")}
    specs = pod_specs(render(**values, arguments=arguments, workers={"gpus": 0, "processes": 2}))

    def start(name, *more):
        (container,) = specs[name]["containers"]
        command = [
            word.replace("$(DASK_WORKER_NAME)", "w").replace("tcp://night-scheduler:8786", address)
            for word in container["command"] + container.get("args", [])
        ]
        environment = {variable["name"]: variable["value"] for variable in container["env"]}
        environment |= {"DASK_SCHEDULER_ADDRESS": address} if name == "worker" else {}
        return started(*command, *more, env=os.environ | ON_PATH | environment)

    loopback = ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0")
    with (
        start("scheduler", *loopback, f"--port={port}"),
        start("worker", *loopback),
        start("driver") as driver,
    ):
        assert driver.wait(120) == 0
    assert contents(tmp_path / "out") == night[1]


def test_the_slurm_example_asks_for_a_gpu_and_a_process_for_each_core():
    job = runpy.run_path(str(DEPLOY / "slurm.py"))["JOB"] | {"security": None}
    script = SLURMJob(scheduler="tcp://127.0.0.1:1", name="w", **job).job_script()
    assert "#SBATCH --gpus=1" in script
    assert "--nthreads 1" in script
    assert "--nworkers 8" in script
