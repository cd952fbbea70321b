"""Several candidates for one tutor message: written by a prompt ensemble, filtered, then ranked."""
