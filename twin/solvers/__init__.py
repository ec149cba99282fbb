"""The bundled IK methods. Each turns one TCP target into one joint target."""
