"""The store: a folder for each job, named by what the job computes, and never overwritten."""
