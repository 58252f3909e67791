#include "core/support/files.h"

#include <QApplication>
#include <gtest/gtest.h>

int main(int argc, char** argv) {
    ::testing::InitGoogleTest(&argc, argv);
    const fusebench::TemporaryFolder preferences; // The user's own stay as they are.
    qputenv("XDG_CONFIG_HOME", preferences.path().c_str());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("XDG_RUNTIME_DIR", preferences.path().c_str());
    const QApplication application(argc, argv);
    QApplication::setStyle("Fusion");
    return RUN_ALL_TESTS();
}
