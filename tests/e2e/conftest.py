import pytest

SKIPPED = 77  # CTest's SKIP_RETURN_CODE
pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with a compile cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path / "compile-cache"))


@pytest.fixture(autouse=True, scope="session")
def mpi_on_this_machine(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        patch.setenv("OMPI_MCA_pml", "ob1")
        patch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
        patch.setenv("OMPI_MCA_oob_tcp_if_include", "lo")
        # Modules run side by side, and an mpirun that ends may remove the default folder just as
        # another starts to use it.
        patch.setenv("OMPI_MCA_orte_tmpdir_base", str(tmp_path_factory.mktemp("mpi")))
        yield


def pytest_sessionfinish(session, exitstatus):
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus in (0, 5) and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = SKIPPED
