"""A sweep over TCP between hosts that are namespaces of this machine."""

from namespace_cluster import Cluster, lose_a_link_and_a_host, needs_namespaces


@needs_namespaces
def test_a_cut_link_and_a_killed_host_lose_no_row():
    with Cluster(4, delay_s=0.002) as cluster:
        rows = lose_a_link_and_a_host(cluster, 500, cut=2, kill=3, flags=["--rank-timeout=2"])
    assert {row["rank"] for row in rows} == {0, 1, 2, 3}
