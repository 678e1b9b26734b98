"""Each step's typed request, and the function that plans a job of it."""
