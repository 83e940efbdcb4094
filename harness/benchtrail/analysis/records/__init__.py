"""The stored format. Each record has one definition, which its writer and its readers share."""
