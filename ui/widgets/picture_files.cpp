#include "ui/widgets/picture_files.h"

#include "core/support/error.h"

#include <QBuffer>
#include <QImage>
#include <QPdfWriter>
#include <QSvgGenerator>

namespace fusebench {

QStringList pictureFilters() {
    return {QObject::tr("PNG (*.png)"), QObject::tr("SVG (*.svg)"), QObject::tr("PDF (*.pdf)")};
}

void savePicture(const Path& file, const QSize& size, const std::function<void(QPaintDevice&)>& paint) {
    constexpr int dotsPerInch = 96;
    constexpr int longestSide = 32000; // QPainter's limit for pixels.
    constexpr double mostPixels = 100e6;
    const QString extension = QString::fromStdString(file.extension()).toLower();
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (extension == ".png") {
        const auto fits = [&](int scale) {
            return scale * std::max(size.width(), size.height()) <= longestSide &&
                   1.0 * scale * scale * size.width() * size.height() <= mostPixels;
        };
        if (!fits(1)) {
            throw InputError(file.string(), 0,
                             "the picture is too large for PNG; fold it, or save it as SVG");
        }
        const int scale = fits(2) ? 2 : 1;
        QImage image(size * scale, QImage::Format_RGB32);
        image.setDevicePixelRatio(scale);
        image.fill(Qt::white);
        paint(image);
        image.save(&bytes, "PNG");
    } else if (extension == ".svg") {
        QSvgGenerator svg;
        svg.setOutputDevice(&bytes);
        svg.setResolution(dotsPerInch);
        svg.setSize(size);
        svg.setViewBox(QRect({}, size));
        svg.setTitle("Fusebench");
        svg.setDescription({});
        paint(svg);
    } else if (extension == ".pdf") {
        QPdfWriter pdf(&bytes);
        pdf.setResolution(dotsPerInch);
        pdf.setPageSize(QPageSize(QSizeF(size) / dotsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paint(pdf);
    } else {
        throw InputError(file.string(), 0, "a picture's name ends in .png, .svg or .pdf");
    }
    writeFile(file, {bytes.data().constData(), static_cast<size_t>(bytes.size())});
}

} // namespace fusebench
