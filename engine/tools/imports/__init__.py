"""Reading a person's mesh files and URDFs."""
