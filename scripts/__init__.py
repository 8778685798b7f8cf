"""The steps of project.yml and the Makefile. Not part of the installed package."""
