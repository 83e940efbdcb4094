"""From values to pages. Only `plugin` knows of MkDocs."""
