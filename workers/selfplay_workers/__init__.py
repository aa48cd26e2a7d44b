"""Workers: a torch-free supervisor that speaks HTTP, and a child that does the job."""
