#include "core/formats/inductor/best_config.h"

#include "core/support/error.h"

#include <gtest/gtest.h>

namespace fusebench::testing {
namespace {

const std::string whole = R"({"R0_BLOCK": 64, "RSPLIT": 2, "XBLOCK": 1, "num_stages": 3, "num_warps": 8,
    "configs_hash": "ab", "found_by_coordesc": true, "time_taken_ms": 148, "triton_cache_hash": "ZJ"})";

TEST(BestConfig, PutsFieldsInInductorsOrder) {
    EXPECT_TRUE(isBestConfig(whole));
    const BestConfig best = readBestConfig(whole, "f");
    EXPECT_EQ(best.config.toString(), "XBLOCK=1 R0_BLOCK=64 RSPLIT=2 num_warps=8 num_stages=3");
    EXPECT_EQ(best.configsHash, "ab");
    EXPECT_EQ(best.foundByCoordesc, true);
    EXPECT_EQ(best.timeTakenMs, 148);
    EXPECT_EQ(best.tritonCacheHash, "ZJ");
}

TEST(BestConfig, WhatIsAbsentIsUnknown) {
    const BestConfig best =
        readBestConfig(R"({"num_warps": 4, "configs_hash": "", "triton_cache_hash": null})", "f");
    EXPECT_FALSE(best.timeTakenMs);
    EXPECT_FALSE(best.tritonCacheHash);
}

TEST(BestConfig, RefusesCutAndOtherFiles) {
    const std::string cut = whole.substr(0, whole.find("configs_hash"));
    const std::string tritons = R"({"hash": "ab", "num_warps": 4, "num_stages": 1})";
    EXPECT_TRUE(isBestConfig(cut));
    EXPECT_FALSE(isBestConfig(tritons));
    EXPECT_THROW(readBestConfig(R"({"XBLOCK": null, "num_warps": 4, "configs_hash": ""})", "f"), InputError);
    for (const std::string& text : {cut, tritons, std::string(), std::string("[1]")}) {
        EXPECT_THROW(readBestConfig(text, "f"), InputError) << text;
    }
}

} // namespace
} // namespace fusebench::testing
