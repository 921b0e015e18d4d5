"""From files to authors and their labels: PAN folders, query logs, truth, and PAN's editions."""
