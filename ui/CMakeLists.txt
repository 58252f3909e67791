file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(fusebench_ui STATIC ${sources})
set_target_properties(fusebench_ui PROPERTIES AUTOMOC ON)
target_link_libraries(fusebench_ui PUBLIC fusebench_core Qt6::Widgets PRIVATE Qt6::PrintSupport Qt6::Svg QCustomPlotQt6::QCustomPlotQt6)
target_compile_definitions(fusebench_ui PUBLIC QT_NO_KEYWORDS)
precompile(fusebench_ui <QApplication> <QComboBox> <QLabel> <QLineEdit> <QMainWindow> <QMenu> <QPainter> <QTableView>)
set_source_files_properties(widgets/plot.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON) # It needs Qt's keywords.
