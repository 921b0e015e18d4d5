<author lang="es">
	<documents>
		<document><![CDATA[Qué padre estuvo la fiesta, las amo amigas 😍]]></document>
		<document><![CDATA[Ahorita solo quiero unos tacos y mi cama]]></document>
		<document><![CDATA[No manches, el tráfico de la CDMX me tiene harta]]></document>
		<document><![CDATA[Mi mamá hizo pozole y estoy muy contenta ❤️]]></document>
		<document><![CDATA[Ya quiero que sea quincena, neta]]></document>
	</documents>
</author>
