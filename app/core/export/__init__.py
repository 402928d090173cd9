"""An agent workflow in the forms that other frameworks take, with what each of them loses."""
