"""Parameters, the background and CLASS, behind one narrow interface. No Cobaya here."""
