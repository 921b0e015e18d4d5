"""What users take away: prediction files, score tables, prototext and HTML pages."""
