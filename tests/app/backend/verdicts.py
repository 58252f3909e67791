"""Which side is kept, for made-up measurements."""

import common
from fusebench.backend.verdicts import judge


def kept(device_us, host_us=(10, 10), more_bytes=0, noise=0.001, difference=""):
    def samples(pair):
        return [[pair[0]] * 15, [pair[1] * (1 + noise * (turn - 7)) for turn in range(15)]]

    result = {"deviceUs": samples(device_us), "hostUs": samples(host_us), "peakBytes": [0, more_bytes]}
    return judge(result | {"difference": difference}, 100 << 20, True).kept


def weighs_time_noise_host_and_memory():
    assert kept((100, 90)) == "native"
    assert kept((100, 110)) == "inductor"
    assert kept((100, 90), noise=0.05) == "inductor"
    assert kept((100, 90), more_bytes=20 << 20) == "inductor"
    assert kept((100, 90), difference="output 0") == "inductor"
    assert kept((4, 3), host_us=(10, 20)) == "inductor"
    assert kept((4, 4), host_us=(20, 10)) == "native"
    assert kept((4, 4)) == "inductor"


if __name__ == "__main__":
    common.run_cases(globals())
