"""What a UDF does with the inputs that its query gathered. Importing a job loads numba, so UDFs do it late."""
