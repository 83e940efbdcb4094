"""Each kind of chart plans a `Figure`; `figure.publish` puts it in the page."""
