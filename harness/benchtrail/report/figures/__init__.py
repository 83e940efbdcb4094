"""Each kind of chart makes a `Figure`; `figure.publish` puts it in the page."""
