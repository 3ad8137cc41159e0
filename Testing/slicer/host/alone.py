"""Runs quitting.py's steps in a host that, like the desktop, has an event loop to quit."""

from Testing.slicer.host.binding import QtCore
from Testing.slicer.host.start import running

if __name__ == "__main__":
    with running() as user:
        from Testing.slicer.quitting import quit_during_a_call

        app = user.application.app
        app.aboutToQuit.connect(user.application.unload)
        QtCore.QTimer.singleShot(0, lambda: quit_during_a_call(user))
        app.exec()
