"""Bring an older CodeLark home up to date, with none of the losses of the app's own migrations."""
