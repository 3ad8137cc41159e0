import os

# These need a process of their own, with one Qt binding. launching.py or desktop.py starts them.
collect_ignore = [] if {"HOST_QT", "DESKTOP_SLICER"} & os.environ.keys() else ["inside"]
