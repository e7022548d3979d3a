from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "reviewapp.accounts.admin_site.AdminSite"
