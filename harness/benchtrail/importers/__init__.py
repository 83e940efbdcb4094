"""Other tools' results as runs. `batch` takes the steps in order; `formats` lists a module for each tool."""
