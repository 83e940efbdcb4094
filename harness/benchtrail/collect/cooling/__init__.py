"""Sets the airflow of the GPU's slot over Redfish, and always puts it back."""
