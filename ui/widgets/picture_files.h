// Saves what a widget paints as PNG, SVG or PDF.
#pragma once

#include "core/support/files.h"

#include <QSize>
#include <QStringList>

class QPaintDevice;

namespace fusebench {

QStringList pictureFilters();

/// `paint` has `size` to fill, whatever the file's resolution. The format follows the extension. Throws
/// InputError for another one, or a picture too large for it.
void savePicture(const Path& file, const QSize& size, const std::function<void(QPaintDevice&)>& paint);

} // namespace fusebench
