"""MOPED, and surrogates that predict a likelihood's compressed data. No Cobaya here."""
