import pytest

# Past 16 streams, throughput collapses while the wait goes on growing.
SWEEP = """
    engine,concurrency,speed [tok/s],wait [ms],queue [ms]
    a,1,100,21.5,0
    a,4,380,42.5,3
    a,16,900,110.5,30
    a,64,600,950.5,700
    b,1,90,31.5,1
    b,4,300,62.5,
    b,16,700,210.5,80
    b,64,450,1500.5,1100
    """


@pytest.fixture
def swept(project):
    project.write("data/t/tables/sweep.csv", SWEEP)
    project.write("data/slow/tables/sweep.csv", "engine,concurrency,wait [s],queue [MB]\nc,1,2.5,7\n")
    return project
