#include "core/formats/inductor/metric_csv.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <cmath>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string header = "model_name,kernel_path,kernel_name,triton_config,latency_ms\n";

class MetricCsv : public ::testing::Test {
protected:
    Table read(const std::string& text) {
        return readMetricTable(text, "t.csv",
                               {.warn = [&](const std::string& each) { warnings.push_back(each); }});
    }

    std::vector<std::string> warnings;
};

TEST_F(MetricCsv, KnowsEachTableByItsHeader) {
    EXPECT_EQ(metricTableNames().size(), 6U);
    for (const std::string& name : metricTableNames()) {
        EXPECT_EQ(metricTableName(join(metricColumns(name), ",")), name);
    }
    EXPECT_FALSE(metricTableName("model_name,speedup\n"));
    EXPECT_THROW(read("a,b\n1,2\n"), InputError);
}

TEST_F(MetricCsv, ASpreadsheetsCopyGivesTheSameTable) {
    const Table table =
        read(header + ",a.py,7,\"X: 1,\n\"\"Y\"\"\",0.059040\n\n" + header + ",b.py,k,,inf\n");
    ASSERT_EQ(table.rows.size(), 2U);
    EXPECT_EQ(table.rows[0], (std::vector<Cell>{{}, "a.py", "7", "X: 1,\n\"Y\"", 0.05904}));
    EXPECT_EQ(table.at(1, "latency_ms"), Cell(HUGE_VAL));
    const std::string saved =
        replaceAll(header, ",", ";") + ";a.py;7;\"X: 1,\n\"\"Y\"\"\";0,05904\n;;;;\n;b.py;k;;inf\n";
    EXPECT_EQ(read("sep=;\n" + saved).rows, table.rows);
    EXPECT_EQ(read(replaceAll(saved, ";", "\t")).rows, table.rows);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(MetricCsv, ACutLastRowIsDropped) {
    for (const char* last : {",b.py", ",b.py,k,\"X: 1,\n", ",b.py,k,X,0.05", ",b.py,k,X,"}) {
        warnings.clear();
        EXPECT_EQ(read(header + ",a.py,k,X,1.0\n" + last).rows.size(), 1U) << last;
        EXPECT_THAT(warnings, ElementsAre(HasSubstr("t.csv:3: skipped the last row")));
    }
    EXPECT_EQ(read(header + ",b.py,k,X,0.050000").rows.size(), 1U);
}

TEST_F(MetricCsv, TotalsAndShortRowsAreNoData) {
    EXPECT_EQ(read(header + ",a.py,k,X,1.0\n,b.py,2.0\nTotal,,,,3.0\n").rows.size(), 1U);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("3 cells"), HasSubstr("totals")));
}

TEST_F(MetricCsv, AnAmbiguousFigureIsUnknown) {
    const Table table = read("graph_id;num_nodes_before_fusion;num_nodes_after_fusion\n0;1.000;8,0\n");
    EXPECT_EQ(table.rows.at(0), (std::vector<Cell>{{}, std::int64_t{0}, {}, std::int64_t{8}}));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("'1.000'")));
}

TEST_F(MetricCsv, OlderColumnsFindTheirPlace) {
    const Table table =
        read("model_name,kernel1_name,kernel1_latency,reduction_hint,speedup\n,a.py,2.0,INNER,1.5\n");
    EXPECT_EQ(table.columns, metricColumns("persistent_red_perf"));
    EXPECT_EQ(table.at(0, "kernel1_path"), Cell("a.py"));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("unknown column 'speedup'")));
}

} // namespace
} // namespace fusebench::testing
