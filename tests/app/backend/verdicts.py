"""Which side is kept, for made-up measurements."""

import common
from fusebench.backend.cutting import Site
from fusebench.backend.matmul_regions import settle_overlaps
from fusebench.backend.regions import Region
from fusebench.backend.verdicts import Verdict, judge, room_beside


def kept(device_us, host_us=(10, 10), more_bytes=0, noise=0.001, difference="", room_bytes=0):
    def samples(pair):
        return [[pair[0]] * 15, [pair[1] * (1 + noise * (turn - 7)) for turn in range(15)]]

    result = {"deviceUs": samples(device_us), "hostUs": samples(host_us), "peakBytes": [0, more_bytes]}
    return judge(result | {"difference": difference}, 100 << 20, True, room_bytes).kept


def weighs_time_noise_host_and_memory():
    assert kept((100, 90)) == "native"
    assert kept((100, 110)) == "inductor"
    assert kept((100, 90), noise=0.05) == "inductor"
    assert kept((100, 90), more_bytes=20 << 20) == "inductor"
    assert kept((100, 90), more_bytes=20 << 20, room_bytes=18 << 20) == "native"
    assert [room_beside(size << 20) >> 20 for size in (0, 399, 400, 1100, 80000)] == [0, 0, 2, 4, 8]
    assert kept((100, 90), difference="output 0") == "inductor"
    assert kept((4, 3), host_us=(10, 20)) == "inductor"
    assert kept((4, 4), host_us=(20, 10)) == "native"
    assert kept((4, 4)) == "inductor"


def keeps_the_larger_gain_of_regions_that_overlap():
    def sites_left(fused_us):
        roots = {"matmul": ["mm"], "plain": ["gelu"], "fused": ["mm", "gelu"]}
        regions = [
            Region(key, "", [], [], [], [], 0, None, [Site(each, each, [], [])])
            for key, each in roots.items()
        ]
        times = {"matmul": (50, 48), "plain": (35, 25), "fused": (85, fused_us)}
        settle_overlaps(regions, {key: Verdict("native", "", True, *each) for key, each in times.items()})
        return [region.key for region in regions if region.sites]

    assert sites_left(60) == ["fused"]
    assert sites_left(75) == ["matmul", "plain"]


if __name__ == "__main__":
    common.run_cases(globals())
