"""Every option, declared once. The command line, job files and Python keywords all fill these specs."""
