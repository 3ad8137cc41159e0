"""What every job needs: errors, progress, the cache, workers and output folders."""
