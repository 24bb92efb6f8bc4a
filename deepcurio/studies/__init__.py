"""Many runs from one file: study file → cells → jobs → a back end → the report."""
