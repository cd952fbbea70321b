"""The templates of the reply ensemble. They stand apart from those that a trained folder copies."""
